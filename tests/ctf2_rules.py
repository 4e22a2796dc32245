"""What CTF2-SPEC-2.0rB demands of a metadata stream. Each complaint starts with its section.

It is stricter in one way: a property that the specification does not name is refused.
"""

import json
from itertools import combinations

SCOPES = {"packet-header": "packet-header-field-class",
          "packet-context": "packet-context-field-class",
          "event-record-header": "event-record-header-field-class",
          "event-record-common-context": "event-record-common-context-field-class",
          "event-record-specific-context": "specific-context-field-class",
          "event-record-payload": "payload-field-class"}
TIME_ROLES = {"default-clock-timestamp", "packet-end-default-clock-timestamp"}
ROLES = {"packet-header": {"packet-magic-number", "metadata-stream-uuid", "data-stream-class-id",
                           "data-stream-id"},
         "packet-context": {*TIME_ROLES, "discarded-event-record-counter-snapshot",
                            "packet-content-length", "packet-total-length",
                            "packet-sequence-number"},
         "event-record-header": {"default-clock-timestamp", "event-record-class-id"}}
ENCODINGS = {"utf-8": 1, "utf-16be": 2, "utf-16le": 2, "utf-32be": 4, "utf-32le": 4}

# Of each type: its section, the properties that it needs, and those that it may have.
IDENTITY = "namespace name uid"
FRAGMENTS = {
    "preamble": ("5.4", "version", "uuid"),
    "field-class-alias": ("5.5", "name field-class", ""),
    "trace-class": ("5.6", "", f"{IDENTITY} environment packet-header-field-class"),
    "clock-class": ("5.7", "id frequency",
                    f"{IDENTITY} origin offset-from-origin precision accuracy description"),
    "data-stream-class": ("5.8", "", f"{IDENTITY} id default-clock-class-id "
                          + " ".join(list(SCOPES.values())[1:4])),
    "event-record-class": ("5.9", "", f"{IDENTITY} id data-stream-class-id "
                           + " ".join(list(SCOPES.values())[4:]))}
BITS, PLACING = "length byte-order", "bit-order alignment"
SHOWING = "preferred-display-base mappings"
FIELD_CLASSES = {
    "fixed-length-bit-array": ("5.3.4", BITS, PLACING),
    "fixed-length-bit-map": ("5.3.5", f"{BITS} flags", PLACING),
    "fixed-length-boolean": ("5.3.6", BITS, PLACING),
    "fixed-length-unsigned-integer": ("5.3.8", BITS, f"{PLACING} {SHOWING} roles"),
    "fixed-length-signed-integer": ("5.3.8", BITS, f"{PLACING} {SHOWING}"),
    "fixed-length-floating-point-number": ("5.3.9", BITS, PLACING),
    "variable-length-unsigned-integer": ("5.3.10", "", f"{SHOWING} roles"),
    "variable-length-signed-integer": ("5.3.10", "", SHOWING),
    "null-terminated-string": ("5.3.12", "", "encoding"),
    "static-length-string": ("5.3.13", "length", "encoding"),
    "dynamic-length-string": ("5.3.14", "length-field-location", "encoding"),
    "static-length-blob": ("5.3.16", "length", "media-type roles"),
    "dynamic-length-blob": ("5.3.17", "length-field-location", "media-type"),
    "structure": ("5.3.18", "", "member-classes minimum-alignment"),
    "static-length-array": ("5.3.20", "length element-field-class", "minimum-alignment"),
    "dynamic-length-array": ("5.3.21", "length-field-location element-field-class",
                             "minimum-alignment"),
    "optional": ("5.3.22", "selector-field-location field-class", "selector-field-ranges"),
    "variant": ("5.3.23", "selector-field-location options", "")}


class Violation(AssertionError):
    pass


def demand(holds, section, complaint):
    if not holds:
        raise Violation(f"{section}: {complaint}")


def is_count(value):
    return type(value) is int and value >= 0


def is_text(value):
    return isinstance(value, str)


def is_alignment(value):
    return is_count(value) and value.bit_count() == 1


def is_range_set(ranges):
    return isinstance(ranges, list) and ranges and all(
        [type(bound) for bound in each] == [int, int] and each[0] <= each[1] for each in ranges)


def is_location(location):
    path = location.get("path")
    return (set(location) <= {"origin", "path"} and location.get("origin") in (None, *SCOPES)
            and path and is_text(path[-1]) and all(is_text(step or "") for step in path))


VALUES = {
    **dict.fromkeys(["namespace", "name", "uid", "description", "media-type",
                     "default-clock-class-id"], is_text),
    **dict.fromkeys(["length", "precision", "accuracy", "data-stream-class-id"], is_count),
    **dict.fromkeys(["alignment", "minimum-alignment"], is_alignment),
    **dict.fromkeys(["length-field-location", "selector-field-location"], is_location),
    "version": lambda value: value == 2,
    "uuid": lambda value: len(value) == 16 and all(is_count(n) and n < 256 for n in value),
    "environment": lambda value: all(type(each) in (int, str) for each in value.values()),
    "frequency": lambda value: is_count(value) and value > 0,
    "origin": lambda value: value == "unix-epoch" or {"name", "uid"} <= set(value),
    "byte-order": lambda value: value in ("little-endian", "big-endian"),
    "bit-order": lambda value: value in ("first-to-last", "last-to-first"),
    "preferred-display-base": lambda value: value in (2, 8, 10, 16),
    "encoding": lambda value: value in ENCODINGS,
    "mappings": lambda value: all(map(is_range_set, value.values())),
    "flags": lambda value: value and all(map(is_range_set, value.values())),
    "selector-field-ranges": is_range_set,
    "attributes": lambda value: isinstance(value, dict),
    "extensions": lambda value: not any(value.values()),
}


def check_properties(found, section, needed, allowed):
    names = set(found) - {"type", "attributes", "extensions"}
    demand(set(needed.split()) <= names, section, f"not all of '{needed}' are in {sorted(names)}")
    unknown = names - set(f"{needed} {allowed}".split())
    demand(not unknown, section, f"unknown properties {unknown}")
    for name in VALUES.keys() & found.keys():
        demand(VALUES[name](found[name]), section, f"{name} is {found[name]}")


def check_typed(found, types, section):
    demand(found.get("type") in types, section, f"unknown type {found.get('type')}")
    check_properties(found, *types[found["type"]])


def are_unique(items):
    return len(items) == len(set(items))


def members(field):
    return {member["name"]: member["field-class"] for member in field.get("member-classes", [])}


def inner(field):
    """The classes directly within it."""
    holders = [field, *field.get("member-classes", []), *field.get("options", [])]
    return [holder[name] for holder in holders for name in ("field-class", "element-field-class")
            if name in holder]


def everything_in(field):
    return [field, *(each for child in inner(field) for each in everything_in(child))]


def sort_of(field):
    """'unsigned', 'signed' or 'boolean' for what may be a length or a selector."""
    return field["type"].removesuffix("-integer").split("-")[-1]


def without_repeats(pairs):
    demand(are_unique([name for name, _ in pairs]), "5", f"a name is repeated in {pairs}")
    return dict(pairs)


def fragments_of(data):
    first, *texts = data.decode().split("\x1e")
    demand(not first and all(text.endswith("\n") for text in texts), "5",
           "it is not a JSON text sequence")
    return [json.loads(text, object_pairs_hook=without_repeats) for text in texts]


class Metadata:
    """A stream that has been checked. Aliases are replaced with their classes."""

    def __init__(self, data):
        self.trace, self.aliases, self.clocks, self.streams, self.events = {}, {}, {}, {}, {}
        self.selectors = []
        fragments = fragments_of(data)
        types = [fragment.get("type") for fragment in fragments]
        demand(types[:1] == ["preamble"] and types.count("preamble") == 1, "5",
               "one preamble must come first")
        demand("data-stream-class" in types, "5", "there is no data stream class")
        for fragment in fragments:
            check_typed(fragment, FRAGMENTS, "5")
            getattr(self, "take_" + fragment["type"].replace("-", "_"))(fragment)
        for owner in (self.trace, *self.streams.values()):
            self.check_headers(owner)

    def take_preamble(self, fragment):
        self.uuid = fragment.get("uuid")

    def take_field_class_alias(self, fragment):
        demand(fragment["name"] not in self.aliases, "5.5", "two aliases have one name")
        self.aliases[fragment["name"]] = self.expand(fragment["field-class"])

    def take_trace_class(self, fragment):
        demand(not self.trace and not self.streams, "5.6", "a trace class comes late, or twice")
        self.trace = fragment
        self.take_scopes(fragment)
        header = fragment.get(SCOPES["packet-header"], {})
        for field in everything_in(header):
            if "packet-magic-number" in field.get("roles", []):
                demand(field is inner(header)[0] and field.get("length") == 32, "5.6.1",
                       "the magic number must be the first 32 bits")
            if "metadata-stream-uuid" in field.get("roles", []):
                demand(self.uuid and field["length"] == 16, "5.6.1", "a UUID cannot be compared")

    def take_clock_class(self, fragment):
        offset = fragment.get("offset-from-origin", {})
        demand(is_text(fragment["id"]) and fragment["id"] not in self.clocks, "5.7",
               "a clock's id is not a text of its own")
        check_properties(offset, "5.7.2", "", "seconds cycles")
        demand(all(type(each) is int for each in offset.values())
               and 0 <= offset.get("cycles", 0) < fragment["frequency"], "5.7.2", offset)
        self.clocks[fragment["id"]] = fragment

    def take_data_stream_class(self, fragment):
        number, clock = fragment.get("id", 0), fragment.get("default-clock-class-id")
        demand(is_count(number) and number not in self.streams, "5.8", f"the id {number}")
        demand(clock is None or clock in self.clocks, "5.8", f"no clock {clock} comes before")
        self.streams[number] = fragment
        self.take_scopes(fragment, self.trace)

    def take_event_record_class(self, fragment):
        key = fragment.get("data-stream-class-id", 0), fragment.get("id", 0)
        demand(key[0] in self.streams, "5.9", "an event comes before its stream")
        demand(is_count(key[1]) and key not in self.events, "5.9", f"the ids {key}")
        self.events[key] = fragment
        self.take_scopes(fragment, self.trace, self.streams[key[0]])

    def expand(self, field):
        """A copy with no aliases, checked as far as it can be without its surroundings."""
        if is_text(field):
            demand(field in self.aliases, "5.5", f"no alias {field} comes before")
            field = self.aliases[field]
        check_typed(field, FIELD_CLASSES, "5.3")
        field = json.loads(json.dumps(field))
        section, parts = FIELD_CLASSES[field["type"]][0], field.get("member-classes", [])
        for member in parts:
            check_properties(member, "5.3.18.1", "name field-class", "")
        if field["type"].startswith("fixed"):
            bits = field["length"]
            demand(bits > 0 and (section != "5.3.9" or bits in (16, 32, 64)
                                 or (bits >= 128 and bits % 32 == 0)), section, f"{bits} bits")
        if field["type"] == "variant":
            parts = field["options"]
            demand(parts, section, "a variant has no option")
            for option in parts:
                check_properties(option, "5.3.23.1", "selector-field-ranges field-class", "name")
            for one, other in combinations([each["selector-field-ranges"] for each in parts], 2):
                demand(all(a[1] < b[0] or b[1] < a[0] for a in one for b in other), section,
                       f"the options for {one} and {other} intersect")
        names = [part["name"] for part in parts if "name" in part]
        demand(are_unique(names), section, f"a name is repeated in {names}")
        for holder in (field, *parts):
            for name in {"field-class", "element-field-class"} & holder.keys():
                holder[name] = self.expand(holder[name])
        return field

    def take_scopes(self, fragment, *parents):
        roots = {origin: parent[name] for parent in parents for origin, name in SCOPES.items()
                 if name in parent}
        for origin, name in SCOPES.items():
            if name not in fragment:
                continue
            fragment[name] = roots[origin] = self.expand(fragment[name])
            demand(roots[origin]["type"] == "structure", "5.3", f"{name} is not a structure")
            self.check_locations(roots, [roots[origin]])
            for field in everything_in(roots[origin]):
                for role in field.get("roles", []):
                    demand(role in ROLES.get(origin, ())
                           and (role == "metadata-stream-uuid") == ("blob" in field["type"])
                           and (role not in TIME_ROLES or "default-clock-class-id" in fragment),
                           "5.3.3", f"{role} does not belong in {name}")

    def check_headers(self, owner):
        for origin, section in (("packet-header", "5.6"), ("event-record-header", "5.8")):
            for field in everything_in(owner.get(SCOPES[origin], {"type": "structure"})):
                demand(field.get("roles") or field["type"] in ("structure", "optional", "variant")
                       or any(field is each for each in self.selectors), section,
                       f"a field of the {origin} serves nothing")

    def check_locations(self, roots, nest):
        """`nest` leads from a root to the class in hand."""
        field = nest[-1]
        if "length-field-location" in field:
            sorts = set(map(sort_of, locate(field["length-field-location"], roots, nest)))
            demand(sorts == {"unsigned"}, "5.3.1", f"a length is {sorts}")
        if "selector-field-location" in field:
            selectors = locate(field["selector-field-location"], roots, nest)
            sorts = set(map(sort_of, selectors))
            by_truth = field["type"] == "optional" and "selector-field-ranges" not in field
            demand(sorts in ([{"boolean"}] if by_truth else [{"signed"}, {"unsigned"}]),
                   FIELD_CLASSES[field["type"]][0], f"a selector is {sorts}")
            self.selectors += selectors
        for child in inner(field):
            self.check_locations(roots, [*nest, child])


def locate(location, roots, nest):
    """The classes that the field at a location can have."""
    def in_hand(field):
        return next((child for parent, child in zip(nest, nest[1:]) if parent is field), None)

    def follow(above, field, path):
        """`above` are the structures around `field`."""
        demand(field is not nest[-1], "6.4.2", f"{location} leads to the field itself")
        if field["type"] != "structure" and inner(field):
            demand(in_hand(field) or "array" not in field["type"], "6.4.2",
                   f"{location} leads into an array that is complete")
            return [found for child in ([in_hand(field)] if in_hand(field) else inner(field))
                    for found in follow(above, child, path)]
        if not path:
            return [field]
        if path[0] is None:
            demand(above and field["type"] == "structure", "6.4.2", f"{location} leaves its root")
            return follow(above[:-1], above[-1], path[1:])
        for name, member in members(field).items():
            if name == path[0]:
                return follow([*above, field], member, path[1:])
            if member is in_hand(field):
                break
        raise Violation(f"6.4.2: nothing comes before at {location}")

    if "origin" in location:
        demand(location["origin"] in roots, "6.4.2", f"{location} starts where nothing is yet")
        return follow([], roots[location["origin"]], location["path"])
    *above, parent = [field for field in nest if field["type"] == "structure"]
    return follow(above, parent, location["path"])
