"""Decodes streams step by step, as section 6 of CTF2-SPEC-2.0rB does. It shares nothing with
ichno's reader, but gives values the shapes of `ichno print --json`."""

import math
import struct
from pathlib import Path

from ctf2_rules import ENCODINGS, SCOPES, Metadata, demand, inner, members, sort_of
from traces import MAGIC, events


class Real:
    """Equals whatever JSON reads back as the same number."""

    def __init__(self, bits, size):
        self.code = {16: "e", 32: "f", 64: "d"}[size]
        self.value, = struct.unpack("<" + self.code, bits.to_bytes(size // 8, "little"))

    def __eq__(self, other):
        if isinstance(other, Real):
            return repr(self) == repr(other)
        if isinstance(other, str) or not math.isfinite(self.value):
            return other == repr(self)
        return struct.unpack(self.code, struct.pack(self.code, other)) == (self.value,)

    def __repr__(self):
        return repr(self.value)


def alignment(field):
    if field["type"].startswith("fixed"):
        return field.get("alignment", 1)
    if field["type"] in ("optional", "variant"):
        return 1
    if field["type"] == "structure" or "array" in field["type"]:
        return max([field.get("minimum-alignment", 1), *map(alignment, inner(field))])
    return 8


def covers(ranges, number):
    return any(low <= number <= high for low, high in ranges)


def is_reversed(field):
    usual = "first-to-last" if field["byte-order"] == "little-endian" else "last-to-first"
    return field.get("bit-order", usual) != usual


def backwards(number, size):
    return int(format(number, f"0{size}b")[::-1], 2)


def shown(field, number):
    if "flags" in field:
        bits = [bit for bit in range(field["length"]) if number >> bit & 1]
        return {"value": number, "labels": [name for name, ranges in field["flags"].items()
                                            if any(covers(ranges, bit) for bit in bits)]}
    if field.get("mappings"):
        return {"value": number, "labels": [name for name, ranges in field["mappings"].items()
                                            if covers(ranges, number)]}
    return number


class Structure(dict):
    """Its members' values, and in `found` what a location leads to for each."""

    def __init__(self, parent):
        self.parent, self.found = parent, {}


class Packet:
    def __init__(self, metadata, data):
        self.metadata, self.data = metadata, data
        self.at, self.end, self.time, self.order = 0, 8 * len(data), 0, None
        self.roles, self.roots = {}, {}

    def advance(self, bits):
        self.at += bits
        demand(self.at <= self.end, "6.4", "a field goes past the packet's content")

    def take_bytes(self, size):
        self.advance(8 * size)
        return bytes(self.data[self.at // 8 - size:self.at // 8])

    def take_bits(self, field):
        first, size, order = self.at, field["length"], field["byte-order"].split("-")[0]
        demand(first % 8 == 0 or order == self.order, "6.4.3", "a byte has two byte orders")
        self.order = order
        self.advance(size)
        word = int.from_bytes(self.data[first // 8:(self.at + 7) // 8], order)
        number = (word >> (first % 8 if order == "little" else -self.at % 8)) % 2**size
        return backwards(number, size) if is_reversed(field) else number, size

    def take_leb128(self, field):
        number = size = 0
        while True:
            byte, = self.take_bytes(1)
            number, size = number | byte % 128 << size, size + 7
            if byte < 128:
                return number, size

    def take_number(self, field):
        number, size = (self.take_bits if "length" in field else self.take_leb128)(field)
        if sort_of(field) == "signed":
            number -= number >> (size - 1) << size
        for role in field.get("roles", []):
            self.roles[role] = number
            if role == "default-clock-timestamp":
                self.time += (number - self.time) % 2**size
        if "floating" in field["type"]:
            return Real(number, size)
        return bool(number) if sort_of(field) == "boolean" else number

    def take_text(self, field, size):
        encoding = field.get("encoding", "utf-8")
        unit, units = ENCODINGS[encoding], []
        end = None if size is None else self.at + 8 * size
        while self.at != end and any(code := self.take_bytes(unit)):
            demand(end is None or self.at <= end, "6.4.12", "a string ends within a code unit")
            units.append(code)
        self.advance(0 if end is None else end - self.at)
        return b"".join(units).decode(encoding, "replace")

    def take_blob(self, field, size):
        data = list(self.take_bytes(size))
        self.roles.update(dict.fromkeys(field.get("roles", []), data))
        return data

    def locate(self, location, parent):
        found = self.roots[location["origin"]] if "origin" in location else parent
        for step in location["path"]:
            found = found.parent if step is None else found.found[step]
            demand(found is not None, "6.4.2", f"nothing is at {location}")
        return found

    def take_choice(self, field, parent, name):
        selector = self.locate(field["selector-field-location"], parent)
        for option in field.get("options", [field]):
            ranges = option.get("selector-field-ranges")
            if covers(ranges, selector) if ranges else selector:
                return self.take(option["field-class"], parent, name)
        demand(field["type"] == "optional", "6.4.20", f"no option is for {selector}")
        parent.found[name] = None
        return None

    def take(self, field, parent, name):
        """Decodes the member `name` of `parent`, or an element or an option within that."""
        kind, size = field["type"], field.get("length")
        self.advance(-self.at % alignment(field))
        if kind == "structure":
            value = (parent.found if parent is not None else self.roots)[name] = Structure(parent)
            for key, member in members(field).items():
                value[key] = self.take(member, value, key)
            return value
        if kind in ("optional", "variant"):
            return self.take_choice(field, parent, name)
        if kind.startswith(("fixed", "variable")):
            parent.found[name] = self.take_number(field)
            return shown(field, parent.found[name])
        if kind.startswith("dynamic"):
            size = self.locate(field["length-field-location"], parent)
        if kind.endswith("array"):
            return [self.take(field["element-field-class"], parent, name) for _ in range(size)]
        return (self.take_text if kind.endswith("string") else self.take_blob)(field, size)

    def take_scope(self, owner, origin):
        return self.take(owner[SCOPES[origin]], None, origin) if SCOPES[origin] in owner else {}

    def take_head(self):
        self.take_scope(self.metadata.trace, "packet-header")
        demand(self.roles.get("packet-magic-number", MAGIC) == MAGIC, "6.1", "a wrong magic number")
        demand(self.roles.get("metadata-stream-uuid", self.metadata.uuid) == self.metadata.uuid,
               "6.1", "another trace's UUID")
        self.class_id = self.roles.get("data-stream-class-id", 0)
        demand(self.class_id in self.metadata.streams, "6.1", f"no stream class {self.class_id}")
        self.stream = self.metadata.streams[self.class_id]
        self.context = self.take_scope(self.stream, "packet-context")

    def take_sizes(self):
        content = self.roles.get("packet-content-length")
        self.size = self.roles.get("packet-total-length", self.end if content is None else content)
        content = self.size if content is None else content
        demand(self.at <= content <= self.size <= self.end and self.size and self.size % 8 == 0,
               "4.2.1", f"a packet of {self.size} bits has a content of {content}")
        self.end = content
        demand(self.time <= self.roles.get("packet-end-default-clock-timestamp", self.time), "6.1",
               "a packet ends before it begins")

    def take_event(self):
        first = self.at
        self.roles.pop("event-record-class-id", None)
        self.take_scope(self.stream, "event-record-header")
        key = self.class_id, self.roles.get("event-record-class-id", 0)
        demand(key in self.metadata.events, "6.2", f"no event class {key}")
        declared = self.metadata.events[key]
        clock = self.metadata.clocks.get(self.stream.get("default-clock-class-id"))
        cpu = self.context.get("cpu_id", -1)
        event = {"time_ns": clock and self.time * 10**9 // clock["frequency"],
                 "name": declared.get("name", "<unknown>"), "cpu": None if cpu == -1 else cpu,
                 "context": {**self.take_scope(self.stream, "event-record-common-context"),
                             **self.take_scope(declared, "event-record-specific-context")},
                 "fields": self.take_scope(declared, "event-record-payload")}
        demand(self.at > first, "4.2.2", "an event has no bits")
        return event


def decode_stream(metadata, data):
    demand(data, "4.2", "a stream has no packet")
    found, rest = [], memoryview(data)
    while rest:
        packet = Packet(metadata, rest)
        packet.take_head()
        packet.take_sizes()
        while packet.at < packet.end:
            found.append(packet.take_event())
        rest = rest[packet.size // 8:]
    moments = [event["time_ns"] or 0 for event in found]
    demand(moments == sorted(moments), "4.2.2", "time runs backwards")
    return found


def in_order(found):
    return sorted(found, key=lambda each: (each["time_ns"] or 0, str(each["cpu"]), each["name"]))


def assert_conforms(root):
    """Each trace below keeps the rules, and holds the events that ichno reads. Returns those."""
    everything, paths = [], sorted(Path(root).rglob("metadata"))
    assert paths
    for path in paths:
        metadata = Metadata(path.read_bytes())
        decoded = in_order(event for file in sorted(path.parent.iterdir())
                           if file.is_file() and file != path and not file.name.startswith(".")
                           for event in decode_stream(metadata, file.read_bytes()))
        printed = in_order(events(path.parent, "-e", "*,ichno:*"))
        assert len(decoded) == len(printed)
        for ours, theirs in zip(printed, decoded):
            # ichno shows a packet's own fields among the contexts.
            assert ours == {**theirs, "context": {**ours["context"], **theirs["context"]}}
        everything += printed
    return everything
