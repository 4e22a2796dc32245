"""Builds CTF traces bit by bit, and reads traces with `ichno print`."""

import json
import os
import re
import struct
from pathlib import Path

import pytest

from harness import ICHNO, ROOT, fetched, run

DATA = Path(os.environ.get("ICHNO_TEST_DATA", ROOT.parent / "shared/data"))
MAGIC = 0xc1fc1fc1

# One stream class with LTTng's packets, and a header of an 8-bit id and a 64-bit time.
PREAMBLE = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = le; uuid = "00000000-0000-0000-0000-000000000001";
    packet.header := struct { u32 magic; u32 stream_id; u64 stream_instance_id; }; };
clock { name = c; freq = 1000000000; offset_s = 1700000000; };
typealias integer { size = 64; map = clock.c.value; } := time;
stream { id = 0; event.header := struct { u8 id; time timestamp; };
    packet.context := struct { time timestamp_begin; time timestamp_end; u64 content_size;
        u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id; }; };
"""
HEAD_SIZE = 68
NUMBERED = PREAMBLE + "event { name = n; id = 0; fields := struct { u32 n; }; };\n"
BARE = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = %s; };
event { name = e; fields := struct { %s }; };
"""


def public(kind, pattern="*"):
    """Parameters for a test: other projects' files, which this one does not carry."""
    found = sorted((DATA / kind).glob(pattern))
    return [pytest.param(path, id=path.name) for path in found] or [pytest.param(
        None, marks=pytest.mark.skip(reason=f"ICHNO_TEST_DATA has no {kind}"))]


def write(name, metadata, **streams):
    path = Path(name)
    path.mkdir(parents=True, exist_ok=True)
    (path / "metadata").write_bytes(metadata.encode() if isinstance(metadata, str) else metadata)
    for stream, data in streams.items():
        (path / stream).write_bytes(data)
    return path


def bare(fields, data, order="le", name="trace"):
    """A trace of one kind of event, with no headers."""
    return write(name, BARE % (order, fields), stream=data)


def ctf2(*fragments):
    return "".join("\x1e" + json.dumps(each) + "\n"
                   for each in ({"type": "preamble", "version": 2}, *fragments))


def structure(members):
    return {"type": "structure", "member-classes": [
        {"name": name, "field-class": field} for name, field in members.items()]}


def packet(times, sequence=0, lost=0, cpu=0, event=0):
    """A packet of NUMBERED, whose events have their times for numbers."""
    body = b"".join(struct.pack("<BQI", event, time, time % 2**32) for time in times)
    bits = 8 * (HEAD_SIZE + len(body))
    return struct.pack("<IIQ6QI", MAGIC, 0, cpu, times[0], times[-1], bits, bits, sequence, lost,
                       cpu) + body


def packets(count, each=10, first=0, cpu=0):
    """Packet k has the times from 100 k + cpu on, in steps of 10."""
    return [packet(range(100 * k + cpu, 100 * k + 10 * each, 10), k, cpu=cpu)
            for k in range(first, first + count)]


def packetized(text, order="<", size=64):
    """Metadata in packets of `size` bytes of text, with padding."""
    data = text.encode()
    pieces = [data[at:at + size] for at in range(0, len(data), size)]
    return b"".join(struct.pack(order + "I16sIII5B", 0x75d11d57, bytes(15) + b"\1", 0,
                                8 * (37 + len(piece)), 8 * (40 + size), 0, 0, 0, 1, 8)
                    + piece.ljust(size + 3, b"\0") for piece in pieces)


class Bits:
    """Integers of any size, laid out as CTF does in one byte order."""

    def __init__(self, order):
        self.big, self.bits = order == "be", ""

    def put(self, value, size, align=1):
        digits = format(value % 2**size, f"0{size}b")
        self.bits += "0" * (-len(self.bits) % align) + (digits if self.big else digits[::-1])

    def bytes(self):
        bits = self.bits + "0" * (-len(self.bits) % 8)
        return bytes(int(bits[at:at + 8][::1 if self.big else -1], 2)
                     for at in range(0, len(bits), 8))


def parse(output):
    return [json.loads(line) for line in output.split("\n")[:-1]]


def events(*words):
    return parse(run(ICHNO, "print", "--json", *words).stdout)


def fields(*words):
    return [event["fields"] for event in events(*words)]


def times(*words):
    return [event["time_ns"] for event in events(*words)]


def info(*paths):
    return json.loads(run(ICHNO, "info", "--json", *paths).stdout)


def assert_like_babeltrace(path):
    """Line for line, but where babeltrace2 2.0 prints an earlier text for an empty one."""
    ours = run(ICHNO, "print", "--format=babeltrace", path)
    theirs = run("babeltrace2", path)
    lines = ours.stdout.split("\n")
    assert len(lines) == len(theirs.stdout.split("\n"))
    for mine, other in zip(lines, theirs.stdout.split("\n")):
        if mine != other:
            pattern = r'= "(?:[^"\\]|\\.)*"'.join(map(re.escape, mine.split('= ""')))
            assert re.fullmatch(pattern, other), (mine, other)
    return ours, theirs


def new_babeltrace_path():
    return fetched("babeltrace", "fetch-babeltrace") / "babeltrace2"


def new_babeltrace(*words):
    """Runs babeltrace2 2.1 or later, which reads CTF 2."""
    return run(new_babeltrace_path(), *words)
