"""What the reader makes of traces: public ones, ichno's own, and ones built bit by bit."""

import os
import random
import re
import struct
from pathlib import Path

import pytest

from harness import ICHNO, build, record, run, summary
from traces import (DATA, NUMBERED, PREAMBLE, Bits, assert_like_babeltrace, bare, ctf2, events,
                    fields, info, packet, packetized, packets, parse, public, structure, times,
                    write)

# babeltrace2 2.0 crashes on these.
KNOWN = {"def-clk-freq": [(10, {"value": 42}), (20, {"value": 42})], "meta-ctx-sequence": []}


def losses(text):
    return re.findall(r"Tracer discarded .*?(?= in trace)", text)


@pytest.mark.parametrize("trace", public("ctf/1.8"))
def test_a_public_trace_reads_as_in_babeltrace2(trace):
    if trace.name in KNOWN:
        assert [(each["time_ns"], each["fields"]) for each in events(trace)] == KNOWN[trace.name]
        return
    ours, theirs = assert_like_babeltrace(trace)
    assert losses(ours.stderr) == losses(theirs.stderr)
    assert len(events(trace)) == info(trace)["events"] == theirs.stdout.count("\n")


@pytest.mark.parametrize("trace", public("ctf/2"))
def test_a_ctf_2_trace_reads_as_its_twin(trace):
    twin = DATA / "ctf/1.8" / trace.name
    if trace.name == "fl-bm":
        assert [each["lol"]["labels"] for each in fields(trace)] == [
            [], ["SALUT"], ["SALUT", "MEOW"], ["SALUT", "MEOW", "MIX"], ["MEOW"]]
    elif not twin.exists():
        assert events(trace) == []
    else:
        for options in (["--json"], ["--format=babeltrace"], ["--loglevel=DEBUG_LINE"]):
            ours, twins = (run(ICHNO, "print", *options, each).stdout for each in (trace, twin))
            assert ours.split("\n") == twins.split("\n")


@pytest.mark.parametrize("file", public("perf", "perf.data.[cglr]*"))
def test_a_perf_file_reads_in_order_and_by_range(file):
    everything = events(file)
    assert len(everything) == info(file)["events"]
    samples = [each for each in everything if each["name"] == "perf:sample"]
    moments = [each["time_ns"] for each in samples]
    assert moments == sorted(moments) and all("tid" in each["context"] for each in samples)
    middle = moments[len(moments) // 2]
    assert events(file, "-e", "perf:sample", f"--begin=@{middle}") == [
        each for each in samples if each["time_ns"] >= middle]
    if "callgraph" in file.name:
        assert any(each["context"].get("callstack_kernel") for each in samples)
    assert info(file)["lost"] == (2 if "lost" in file.name else 0)


def test_every_kind_of_field_of_our_own():
    trace = record(build("fields.c"), options=["-t", "vtid,procname,callstack-user"])
    assert_like_babeltrace("trace")
    read = events("trace")
    assert [(each["time_ns"], each["name"], each["cpu"], each["context"]["vtid"])
            for each in read] == [(each.ns, each.name, each.cpu, each.context["vtid"])
                                  for each in trace.events]
    first = {each["name"]: each["fields"] for each in reversed(read)}
    assert first["kinds:ints"] == {"i8": -128, "i16": -2**15, "i32": -2**31, "i64": -2**63,
                                   "u8": 255, "u16": 2**16 - 1, "u32": 2**32 - 1, "u64": 2**64 - 1}
    assert first["kinds:others"] == {
        "f32": 1.5, "f64": -1e300, "yes": 1, "ptr": int(trace.stdout.split()[-1], 16),
        "str": 'héllo "x"\n', "nothing": "(null)"}
    assert first["kinds:shown"]["n16"] == 8080 and first["kinds:shown"]["n64"] == 2**32 + 2
    assert first["kinds:state"] == {"state": {"value": -1, "labels": ["failed"]}}
    assert first["kinds:lists"] == {
        "three": [-1, 0, 1], "_some_length": 2, "some": [0.5, -2.25], "_raw_length": 3,
        "raw": [0, 255, 1], "_text_length": 3, "text": "cut", "tag": "abcd"}
    assert first["kinds:nested"]["shape"]["origin"] == {"x": 3, "y": -4}
    assert summary(trace.stderr)[:2] == (info("trace")["events"], 0)


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("seed", range(4))
def test_bit_fields_of_any_size_and_alignment(order, seed):
    chance = random.Random(seed)
    layout = [(chance.choice([chance.randint(1, 64), 64, 8]), chance.choice([1, 1, 1, 2, 8, 32]),
               chance.randint(0, 1), chance.choice([2, 8, 10, 16]), chance.choice([0, 0, 0, 3]))
              for _ in range(30)] + [(8, 8, 0, 10, 0)]
    declared = "".join(f"integer {{ size = {size}; align = {align}; signed = {signed}; "
                       f"base = {base}; }} f{i}{f'[{count}]' if count else ''};"
                       for i, (size, align, signed, base, count) in enumerate(layout))
    bits, expected = Bits(order), []
    for _ in range(20):
        bits.bits += "0" * (-len(bits.bits) % max(each[1] for each in layout))
        expected.append({})
        for i, (size, align, signed, _, count) in enumerate(layout):
            values = [chance.getrandbits(size) - signed * 2**(size - 1) for _ in range(count or 1)]
            for value in values:
                bits.put(value, size, align)
            expected[-1][f"f{i}"] = values if count else values[0]
    assert fields(bare(declared, bits.bytes(), order)) == expected
    assert_like_babeltrace("trace")


@pytest.mark.parametrize("order", ["le", "be"])
def test_floats_print_as_in_c_and_read_back_exactly(order):
    chance = random.Random(1)
    numbers = [0.0, -0.0, 0.1, 1e-4, 9.9999995e-5, 999999.5, 999999.4, 1e6, 0.5, 1234565.0, 2.5e-5,
               100000.5, 100001.5, 9.999996, 1e15, 1e15 - 1, 2.0**53, 1e30, 5e-324]
    numbers += [chance.uniform(-1, 1) * 10**chance.randint(-6, 17) for _ in range(2000)]
    numbers += [round(chance.uniform(0, 1000), chance.randint(0, 5)) for _ in range(500)]
    code = "<fd" if order == "le" else ">fd"
    bare("floating_point { exp_dig = 8; mant_dig = 24; } f;"
         "floating_point { exp_dig = 11; mant_dig = 53; } d;",
         b"".join(struct.pack(code, n, n) for n in numbers + [float("inf"), float("nan")]), order)
    *read, infinite, nan = fields("trace")
    assert [struct.pack("f", each["f"]) for each in read if each["f"]] == [
        struct.pack("f", n) for n in numbers if abs(n) > 1e-45]
    assert [each["d"] for each in read] == numbers and read[2]["f"] == 0.1
    assert (infinite["d"], nan["f"]) == ("inf", "nan")
    assert_like_babeltrace("trace")


def test_variants_and_sequences_within_sequences():
    bare("""typedef u8 pair[2]; u8 n; struct { u8 m; enum : u8 { a, b = 2 ... 5, c } tag;
            variant <tag> { string a; u8 b[m]; struct { pair p[event.fields.n]; } c; } v; } rows[n];
            enum : u8 { x = 1, y = 0 ... 9, x = 2 } last;""",
         b"\3" b"\0\0hi\0" b"\2\4\7\x08" b"\0\6\1\2\3\4\5\6" b"\2")
    [read] = fields("trace")
    assert [row["v"] for row in read["rows"]] == ["hi", [7, 8], {"p": [[1, 2], [3, 4], [5, 6]]}]
    assert read["last"] == {"value": 2, "labels": ["x", "y"]}
    assert_like_babeltrace("trace")


def test_the_field_classes_that_only_ctf_2_has():
    def fixed(kind, length, **more):
        return {"type": f"fixed-length-{kind}", "length": length, "byte-order": "big-endian",
                **more}

    payload = structure(dict(
        u={"type": "variable-length-unsigned-integer"},
        s={"type": "variable-length-signed-integer"},
        yes=fixed("boolean", 8), half=fixed("floating-point-number", 16),
        back=fixed("unsigned-integer", 8, **{"bit-order": "first-to-last"}),
        wide={"type": "null-terminated-string", "encoding": "utf-16le"},
        maybe={"type": "optional", "selector-field-location": {"path": ["yes"]},
               "field-class": "byte"},
        which="byte",
        v={"type": "variant", "selector-field-location": {"path": ["which"]}, "options": [
            {"selector-field-ranges": [[n, n]], "field-class": structure({"n": "byte"})}
            for n in (0, 1)]},
        inner=structure({"blob": {"type": "dynamic-length-blob",
                                  "length-field-location": {"path": [None, "v", "n"]}}})))
    wide = "é😀\0".encode("utf-16le")
    write("trace", ctf2(
        {"type": "field-class-alias", "name": "byte", "field-class": fixed("unsigned-integer", 8)},
        {"type": "data-stream-class"},
        {"type": "event-record-class", "name": "e", "payload-field-class": payload}),
        stream=b"\xe5\x8e\x26\x7e\2\x3e\0\x03" + wide + b"\x09\0\2ab" + b"\0\0\0\xc0\0\0\0\0\1\1z")
    assert fields("trace") == [
        {"u": 624485, "s": -2, "yes": True, "half": 1.5, "back": 0xc0, "wide": "é😀", "maybe": 9,
         "which": 0, "v": {"n": 2}, "inner": {"blob": [97, 98]}},
        {"u": 0, "s": 0, "yes": False, "half": -2, "back": 0, "wide": "", "maybe": None,
         "which": 1, "v": {"n": 1}, "inner": {"blob": [122]}}]


@pytest.mark.parametrize("metadata", [
    NUMBERED.replace("\n", "\r\n"), "\ufeff" + NUMBERED, packetized(NUMBERED),
    packetized(NUMBERED.replace("\n", "\r\n"), ">", 7)], ids=["crlf", "bom", "packets", "swapped"])
def test_metadata_reads_the_same_however_it_is_stored(metadata):
    assert times(write("trace", metadata, s=packet([5, 6]))) == [5, 6]


def test_streams_files_and_traces_merge_by_the_wall_clock():
    zero = packets(6)
    write("all/chunk-2", NUMBERED, a=b"".join(zero[4:]), b=b"".join(zero[2:4]))
    write("all/chunk-1", NUMBERED, z=b"".join(zero[:3]), one=b"".join(packets(6, cpu=1)))
    later = NUMBERED.replace("0001", "0002").replace("1700000000;", "1700000000; offset = 5;")
    write("other", later, s=b"".join(packets(6, cpu=2)))
    expected = [time + cpu for time in range(0, 600, 10) for cpu in range(3)]
    assert times("other", "all", "all/chunk-1/metadata") == expected
    assert (info("all")["streams"], info("all")["lost_packets"]) == (2, 0)


def index_of(parts, skew=0):
    offsets = [sum(map(len, parts[:k])) + skew for k in range(len(parts))]
    return struct.pack(">4I", 0xc1f1dcc1, 1, 0, 56) + b"".join(
        struct.pack(">7Q", offset, 0, 0, *struct.unpack_from("<2Q", part, 16), 0, 0)
        for offset, part in zip(offsets, parts))


@pytest.mark.parametrize("index", ["none", "whole", "short", "wrong"])
def test_a_range_gives_just_its_events_whatever_the_index(index):
    parts = {"s_0": packets(20), "s_1": packets(20, first=20)}
    write("trace", NUMBERED, **{name: b"".join(each) for name, each in parts.items()})
    Path("trace/index").mkdir()
    for name, each in parts.items() if index != "none" else ():
        Path(f"trace/index/{name}.idx").write_bytes(
            index_of(each[:5] if index == "short" else each, 3 * (index == "wrong")))
    for begin, end in ((0, 0), (95, 305), (1500, 1600), (1990, 2010), (2001, 2100), (3990, 9999)):
        assert times("trace", f"--begin=@{begin}", f"--end=@{end}") == [
            time for time in range(0, 4000, 10) if begin <= time <= end]


def test_an_index_spares_the_packets_before_the_range():
    parts = packets(20)
    write("trace", NUMBERED, s=b"".join(parts[:3]) + bytes(len(parts[3])) + b"".join(parts[4:]))
    assert run(ICHNO, "print", "--begin=@1900", "trace", check=False).returncode == 1
    Path("trace/index").mkdir()
    Path("trace/index/s.idx").write_bytes(index_of(parts))
    assert times("trace", "--begin=@1900") == list(range(1900, 2000, 10))


def test_memory_does_not_grow_with_a_packet():
    def peak_kib(count):
        os.truncate("trace/stream", 4096 * count)
        done = run("/usr/bin/time", "-f", "%M", ICHNO, "info", "--json", "trace")
        assert f'"events":{count},' in done.stdout
        return int(done.stderr)

    bare("u8 first; u8 rest[4095];", b"")
    assert peak_kib(40000) - peak_kib(10) < 8 << 10


def test_a_clock_of_another_rate_with_short_times():
    metadata = PREAMBLE.replace("freq = 1000000000;", "freq = 32768; offset = 70000;").replace(
        "time timestamp; }", "integer { size = 32; map = clock.c.value; } timestamp; u32 pad; }")
    cycles = [2**32 - 5, 2**32 - 1, 2**32 + 7]
    write("trace", metadata + NUMBERED[len(PREAMBLE):], s=packet(cycles))
    assert times("trace") == [each * 10**9 // 32768 for each in cycles]
    assert_like_babeltrace("trace")


SHORT_HEADERS = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 16; signed = true; } := i16;
trace { major = 1; minor = 8; byte_order = le; };
clock { name = c; freq = 1000000000; };
stream { event.header := struct { enum : u8 { compact = 0 ... 254, extended = 255 } id;
    variant <id> { struct { integer { size = 8; map = clock.c.value; } timestamp; } compact;
        struct { u8 id; integer { size = 64; map = clock.c.value; } timestamp; } extended; } v; };
};
event { name = none; id = 0; fields := struct { }; };
event { name = odd; id = 1; fields := struct { i16 a; u8 b; i16 c; }; };
event { name = texts; id = 2; fields := struct { string s; string t; i16 a; string u; }; };
event { name = array; id = 3; fields := struct { u8 a[2]; }; };
event { name = lists; id = 4; fields := struct { integer { size = 64; } m;
    integer { size = 8; encoding = UTF8; } s[m]; u8 n; i16 a[n]; }; };
event { name = apart; id = 5; fields := struct { u8 n; u8 other; u8 a[n]; }; };
"""


@pytest.mark.parametrize("cut", [b"", b"\1\0abcd", b"\2\0" + b"x" * 40, b"\2\0s\0t\0aa", b"\11\0",
                                 b"\4\0" + bytes(8) + b"\2abc", b"\4\0" + b"\xff" * 9])
def test_short_headers_with_strings_and_lists_of_every_size_up_to_the_damage(cut):
    expected, data = [], b""
    for size in range(50):
        s, t = "s" * size, "t" * (49 - size)
        for number, values, body in (
                (0, {}, b""),
                (1, dict(a=-size, b=255, c=size), struct.pack("<hBh", -size, 255, size)),
                (2, dict(s=s, t=t, a=-2, u=""), f"{s}\0{t}\0".encode() + b"\xfe\xff\0"),
                (3, dict(a=[size, 1]), bytes([size, 1])),
                (4, dict(n=size, a=[-3] * size, m=len(t), s=t),
                 struct.pack(f"<Q{len(t)}sB{size}h", len(t), t.encode(), size, *[-3] * size)),
                (5, dict(n=1, other=2, a=[size]), bytes([1, 2, size]))):
            time = 100 * len(expected)
            data += (struct.pack("<BBQ", 255, number, time) if len(expected) % 7 == 6
                     else bytes([number, time % 256])) + body
            expected.append((time, values))
    write("trace", SHORT_HEADERS, stream=data + cut)
    done = run(ICHNO, "print", "--json", "trace", check=False)
    assert [(event["time_ns"], event["fields"]) for event in parse(done.stdout)] == expected
    assert (done.returncode, f"offset {len(data)}" in done.stderr) == (bool(cut), bool(cut))
