"""The reader and `export` against CTF2-SPEC-2.0rB. test_ctf2.py does the same for recordings."""

import re
from pathlib import Path

import pytest

from ctf2_decoding import assert_conforms, decode_stream
from ctf2_layouts import random_trace
from ctf2_rules import Metadata, Violation
from faults import IN_FULL
from harness import run
from sessions import ichno
from traces import bare, ctf2, events, info, public, structure, write

BYTE = {"type": "fixed-length-unsigned-integer", "length": 8, "byte-order": "little-endian"}
STREAM = {"type": "data-stream-class"}
LAYOUTS = 1000 if IN_FULL else 24


def export(path, version="ctf-2"):
    ichno("export", "--format=ctf", f"--trace-format={version}", "-o", version, path)
    return version


def leaves(value):
    if isinstance(value, dict):
        value = value["value"] if "labels" in value else list(value.values())
    if isinstance(value, list):
        return [leaf for each in value for leaf in leaves(each)]
    return [] if value is None else [value]


def assert_keeps(new, old):
    """An export may rename fields, and add lengths and tags."""
    assert len(new) == len(old)
    for copy, event in zip(new, old):
        assert (copy["time_ns"], copy["name"]) == (event["time_ns"], event["name"])
        rest = iter(leaves(copy))
        assert all(leaf in rest for leaf in leaves(event)), (copy, event)


def sure_parts(done):
    """babeltrace2 2.0 prints an earlier text for an empty one, and 0x0 for 61 to 63 bits."""
    return re.sub(r'0x\w+|"(?:[^"\\]|\\.)*"', "", done.stdout).split("\n"), done.stderr


def event_of(**members):
    return {"type": "event-record-class", "payload-field-class": structure(members)}


def variant(*ranges):
    return {"type": "variant", "selector-field-location": {"path": ["n"]},
            "options": [{"selector-field-ranges": [each], "field-class": BYTE} for each in ranges]}


def sequence(*path, element=BYTE):
    return {"type": "dynamic-length-array", "length-field-location": {"path": list(path)},
            "element-field-class": element}


@pytest.mark.parametrize("seed", range(LAYOUTS))
def test_random_layouts_are_read_and_exported(seed):
    read = assert_conforms(random_trace("trace", seed))
    assert len(read) == 25
    assert_keeps(assert_conforms(export("trace")), read)
    assert_keeps(events(export("trace", "ctf-1.8")), read)
    assert (sure_parts(run("babeltrace2", "ctf-1.8"))
            == sure_parts(ichno("print", "--format=babeltrace", "ctf-1.8")))


@pytest.mark.once
@pytest.mark.parametrize("path", public("ctf", "1.8/*") + public("perf", "perf.data.[cgw]*"))
def test_other_tracers_traces_are_exported(path):
    totals = info(path)
    if totals["events"]:
        assert len(assert_conforms(export(path))) == totals["events"]
    else:
        assert "no event" in ichno("export", "--format=ctf", "-o", "out", path, check=False).stderr


@pytest.mark.parametrize("version", ["ctf-1.8", "ctf-2"])
def test_an_empty_array_of_variants_may_end_a_packet_within_a_byte(version):
    write("trace", ctf2(STREAM, event_of(
        pad={**BYTE, "length": 5}, n={**BYTE, "length": 3},
        none=sequence("n", element=variant([0, 7])))), stream=b"\5")
    assert_keeps(events(export("trace", version)), events("trace"))


def test_a_range_that_wraps_is_exported_as_two():
    bare("enum : u8 { a = -1 ... 2 } u;"
         "enum : integer { size = 8; signed = 1; } { b = 5 ... -3 } s;", b"\2\5\3\xfd\0\4")
    assert assert_conforms(export("trace")) == events("trace")


@pytest.mark.parametrize("section, fragments", [
    ("5:", []),
    ("5.3.8", [STREAM, event_of(n={**BYTE, "alignment": 3})]),
    ("5.3.8", [STREAM, event_of(n={**BYTE, "mappings": {"backwards": [[2, 1]]}})]),
    ("5.3.8", [STREAM, event_of(n={**BYTE, "signed": True})]),
    ("5.3.3", [STREAM, event_of(n={**BYTE, "roles": ["packet-total-length"]})]),
    ("5.3.1", [STREAM, event_of(n={**BYTE, "type": "fixed-length-signed-integer"},
                                some=sequence("n"))]),
    ("5.3.23", [STREAM, event_of(n=BYTE, v=variant([0, 1], [1, 2]))]),
    ("6.4.2", [STREAM, event_of(some=sequence("n"), n=BYTE)]),
    ("6.4.2", [STREAM, event_of(n=BYTE, inner=structure({"some": sequence("n")}))]),
    ("5.6", [STREAM, {"type": "trace-class"}]),
    ("5.7.2", [{"type": "clock-class", "id": "c", "frequency": 9,
                "offset-from-origin": {"cycles": 9}}, STREAM]),
    ("5.8", [{**STREAM, "event-record-header-field-class": structure({"n": BYTE})}]),
    ("5.9", [STREAM, event_of(), event_of()]),
    ("6.4:", [STREAM, event_of(n=BYTE, some=sequence("n"))]),
    ("6.4.20", [STREAM, event_of(n=BYTE, v=variant([0, 1]))])])
def test_the_checks_refuse_what_breaks_a_rule(section, fragments):
    with pytest.raises(Violation, match=f"^{section}"):
        decode_stream(Metadata(ctf2(*fragments).encode()), b"\7\0")


@pytest.mark.once
@pytest.mark.parametrize("path", public("ctf/2", "[fmt]*"))
def test_the_checks_pass_babeltraces_own_traces(path):
    for metadata in Path(path).rglob("metadata"):
        assert Metadata(metadata.read_bytes()).streams
