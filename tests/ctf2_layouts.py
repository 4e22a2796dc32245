"""Random CTF 2 traces that keep the specification's rules, and use all that ichno can read."""

import random

from ctf2_decoding import Packet, backwards, is_reversed
from ctf2_rules import ENCODINGS, SCOPES, Metadata, sort_of
from traces import ctf2, structure, write

ORDERS = ["little-endian", "big-endian"]
NAMES = ["a", "b", "n", "_a", "_a_length", "a_tag", "a b", "é", "", "struct", "none", "value"]
# What a length or a selector holds. Its class has these as an attribute.
SMALL = {"unsigned": [0, 1, 2, 3], "signed": [-2, -1, 0, 1], "boolean": [0, 1]}


class Designer:
    """`sources` are the sorts and paths of the fields that a location may lead to. A path starts
    with its origin, and `place` is that of the structure in hand."""

    def __init__(self, chance):
        self.chance, self.order, self.aliases = chance, chance.choice(ORDERS), []

    def some(self, **properties):
        return {name.replace("_", "-"): self.chance.choice(values)
                for name, values in properties.items() if self.chance.random() < 0.3}

    def fixed(self, kind, length):
        field = {"type": f"fixed-length-{kind}", "length": length, "byte-order": self.order,
                 **self.some(alignment=[1, 2, 8, 8, 32],
                             bit_order=["first-to-last", "last-to-first"])}
        if length % 8 == 0 and field.get("alignment", 1) >= 8:
            field["byte-order"] = self.chance.choice(ORDERS)
        return field

    def ranges(self, values):
        return [sorted(self.chance.choices(values, k=2)) for _ in range(self.chance.randint(1, 2))]

    def integer(self, sort, least=1):
        length = max(least, self.chance.choice([self.chance.randint(1, 64), 8, 32, 64]))
        return (self.fixed(f"{sort}-integer", length) if self.chance.random() < 0.8
                else {"type": f"variable-length-{sort}-integer"})

    def labelled(self, sort):
        return {**self.integer(sort, 2), **self.some(
            preferred_display_base=[2, 8, 10, 16],
            mappings=[{name: self.ranges(SMALL[sort]) for name in self.chance.sample(NAMES, 3)}])}

    def small(self, sort):
        field = (self.fixed("boolean", self.chance.randint(1, 9)) if sort == "boolean"
                 else self.labelled(sort))
        return {**field, "attributes": {"test": SMALL[sort]}}

    def scalar(self):
        chance, length = self.chance, self.chance.randint(1, 64)
        encoding = self.some(encoding=list(ENCODINGS))
        field = chance.choice([
            self.labelled("unsigned"), self.labelled("signed"), self.integer("signed"),
            self.fixed("bit-array", length), self.fixed("boolean", length),
            {**self.fixed("bit-map", length),
             "flags": {name: self.ranges(range(length)) for name in chance.sample(NAMES, 2)}},
            self.fixed("floating-point-number", chance.choice([16, 32, 64])),
            {"type": "null-terminated-string", **encoding},
            {"type": "static-length-string", "length": 4 * chance.randint(0, 3), **encoding},
            {"type": "static-length-blob", "length": chance.randint(0, 3)}])
        if chance.random() < 0.9:
            return field
        self.aliases.append({"type": "field-class-alias", "name": f"alias {len(self.aliases)}",
                             "field-class": field})
        return self.aliases[-1]["name"]

    def location(self, path, place):
        if path[0] != place[0] or self.chance.random() < 0.4:
            return {"origin": path[0], "path": list(path[1:])}
        shared = max(n for n in range(len(path)) if path[:n] == place[:n])
        shared = self.chance.choice([shared, shared, 1])
        return {"path": [None] * (len(place) - shared) + list(path[shared:])}

    def members(self, sources, path, depth):
        """A structure, and the sources that it adds."""
        found, added = {}, []
        for name in self.chance.sample(NAMES, self.chance.randint(0, 7 - depth)):
            found[name], more = self.field(sources + added, (*path, name), depth + 1)
            added += more
        return {**structure(found), **self.some(minimum_alignment=[1, 8, 64])}, added

    def variant(self, sort, sources, path, depth):
        """Sometimes each option is a length, or has one of the same name."""
        values = self.chance.sample(SMALL[sort], 4)
        count, form = self.chance.randint(1, 4), self.chance.randint(0, 4)
        options = [{"selector-field-ranges": [[n, n] for n in values[i::count]],
                    **self.some(name=[name]),
                    "field-class": self.small("unsigned") if form == 0
                    else structure({"b": self.scalar(), "n": self.small("unsigned")}) if form == 1
                    else self.field(sources, path, depth + 1)[0]}
                   for i, name in enumerate(self.chance.sample(NAMES, count))]
        return options, [("unsigned", path + ("n",) * form)] if form < 2 else []

    def dependent(self, sort, source, sources, path, depth):
        """A field that needs the one at `source`."""
        where = self.location(source, path[:-1])
        kind = self.chance.choice({"boolean": ["optional"], "signed": ["optional", "variant"]}.get(
            sort, ["optional", "variant", "variant", "array", "array", "string", "blob"]))
        if kind == "variant":
            options, added = self.variant(sort, sources, path, depth)
            return {"type": kind, "selector-field-location": where, "options": options}, added
        within = self.field(sources, path, depth + 1)[0]
        if kind == "optional":
            field = {"type": kind, "selector-field-location": where, "field-class": within}
            if sort != "boolean":
                field["selector-field-ranges"] = self.ranges(SMALL[sort])
            return field, []
        element = {"element-field-class": within, **self.some(minimum_alignment=[1, 16])}
        return {"type": f"dynamic-length-{kind}", "length-field-location": where,
                **(element if kind == "array" else {})}, []

    def field(self, sources, path, depth):
        luck = self.chance.random() * (0.5 if depth > 4 else 1)
        if luck < 0.25:
            sort = self.chance.choice(["unsigned", *SMALL])
            return self.small(sort), [(sort, path)]
        if luck < 0.5:
            return self.scalar(), []
        if luck < 0.85 and sources:
            return self.dependent(*self.chance.choice(sources), sources, path, depth)
        if luck < 0.93:
            return self.members(sources, path, depth)
        return {"type": "static-length-array", "length": self.chance.randint(0, 3),
                "element-field-class": self.field(sources, path, depth + 1)[0]}, []

    def fragments(self, class_count):
        def with_role(field, role):
            return {**field, "roles": [role]}

        def size(role):
            return with_role({**self.fixed("unsigned-integer", 32), "alignment": 8}, role)

        packet = structure({"total": size("packet-total-length"),
                            "content": size("packet-content-length"),
                            "begin": with_role(self.integer("unsigned", 40),
                                               "default-clock-timestamp"),
                            "shared": self.small("unsigned")})
        header = structure({
            "time": with_role(self.integer("unsigned", 7), "default-clock-timestamp"),
            "id": {**with_role(self.integer("unsigned", 8), "event-record-class-id"),
                   "attributes": {"test": list(range(class_count))}}})
        sources = [("unsigned", ("packet-context", "shared"))]
        common, added = self.members(sources, ("event-record-common-context",), 3)
        classes = []
        for number in range(class_count):
            known = sources + added
            own, more = self.members(known, ("event-record-specific-context", "own"), 4)
            classes.append({
                "type": "event-record-class", "id": number, "name": f"e{number}",
                "specific-context-field-class": structure({"own": own}),
                "payload-field-class": self.members(known + more, ("event-record-payload",), 0)[0]})
        return [*self.aliases, {"type": "clock-class", "id": "c", "frequency": 10**9},
                {"type": "data-stream-class", "default-clock-class-id": "c",
                 **dict(zip(list(SCOPES.values())[1:], (packet, header, common)))}, *classes]


class Author(Packet):
    """Makes up each field just before it decodes it. Padding is garbage."""

    def __init__(self, metadata, chance, earliest):
        super().__init__(metadata, bytearray(chance.randbytes(1 << 16)))
        self.chance, self.earliest = chance, earliest

    def put_bytes(self, data):
        self.data[self.at // 8:self.at // 8 + len(data)] = data

    def put_bits(self, field, number):
        size, order = field["length"], field["byte-order"].split("-")[0]
        number = backwards(number % 2**size, size) if is_reversed(field) else number % 2**size
        old = self.data[self.at // 8:(self.at + size + 7) // 8]
        shift = self.at % 8 if order == "little" else -(self.at + size) % 8
        word = int.from_bytes(old, order) & ~(2**size - 1 << shift) | number << shift
        self.put_bytes(word.to_bytes(len(old), order))

    def choose(self, field):
        if "default-clock-timestamp" in field.get("roles", []):
            return max(self.time, self.earliest) + self.chance.randint(1, 127)
        if "attributes" in field:
            return self.chance.choice(field["attributes"]["test"])
        bits = field.get("length", self.chance.choice([6, 20, 64]))
        number = self.chance.choice([self.chance.getrandbits(bits)] * 3 + [0, 1, 2**bits - 1])
        return number - 2**(bits - 1) if sort_of(field) == "signed" else number

    def take_bits(self, field):
        self.put_bits(field, self.choose(field))
        return super().take_bits(field)

    def take_leb128(self, field):
        number = self.choose(field)
        count = -(-(number.bit_length() + (sort_of(field) == "signed")) // 7) or 1
        if field.get("roles") and self.time:
            count = self.chance.randint(1, count)
        self.put_bytes(bytes((number >> 7 * i) % 128 + 128 * (i < count - 1) for i in range(count)))
        return super().take_leb128(field)

    def take_text(self, field, size):
        encoding = field.get("encoding", "utf-8")
        text = "".join(self.chance.choices('aé"😀\n', k=self.chance.randint(0, 4)))
        while size is not None and len(text.encode(encoding)) > size:
            text = text[:-1]
        padding = "\0" * (3 if field["type"] == "dynamic-length-string" else 1)
        self.put_bytes((text + padding).encode(encoding)[:size])
        return super().take_text(field, size)

    def compose(self, count):
        self.take_head()
        for _ in range(count):
            self.take_event()
        content, total = self.at, 8 * ((self.at + 7) // 8 + self.chance.randint(0, 3))
        self.at = 0
        for member, bits in zip(self.stream[SCOPES["packet-context"]]["member-classes"],
                                (total, content)):
            self.put_bits(member["field-class"], bits)
            self.at += 32
        return bytes(self.data[:total // 8])


def random_trace(path, seed):
    chance = random.Random(seed)
    text, stream, time = ctf2(*Designer(chance).fragments(6)), b"", 1000
    for count in (10, 0, 15):
        author = Author(Metadata(text.encode()), chance, time)
        stream, time = stream + author.compose(count), author.time
    return write(path, text, stream=stream)
