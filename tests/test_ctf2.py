"""Recording in CTF 2, held against its specification, CTF 1.8 and babeltrace2 2.1."""

import os
import re
import shutil
from pathlib import Path

import pytest

from ctf2_decoding import assert_conforms
from ctf2_rules import fragments_of
from harness import ICHNO, as_root, build, finish, meet, run, start_recording, summary
from recorders import kill_recorder, recorder_paused, undrained, wait_for_events
from sessions import emitter, ichno, refused, status
from test_contexts import ALL
from traces import events, new_babeltrace

CTF_2 = "--trace-format=ctf-2"


def fragments(root):
    return [fragments_of(path.read_bytes()) for path in Path(root).rglob("metadata")]


def numbers(root):
    """Of test:n, in a trace that must be CTF 2 and that all three readers must agree on."""
    assert_conforms(root)
    ours = [event["fields"]["n"] for event in events(root) if event["name"] == "test:n"]
    theirs = new_babeltrace(root)
    assert theirs.stderr == ""
    assert ours == [int(n) for n in re.findall(r"test:n: .* n = (\d+)", theirs.stdout)]
    return ours


def begin(*options):
    ichno("create", "trace", "-o", "trace", CTF_2, *options)
    ichno("enable-event", "test:*")
    ichno("start")


def as_ctf_1(record):
    """The streams of ./trace, under the metadata of a second recording in CTF 1.8."""
    record("old")
    shutil.copytree("trace", "twin")
    for old, twin in zip(sorted(Path("old").rglob("metadata")),
                         sorted(Path("twin").rglob("metadata")), strict=True):
        preamble, trace, clock = fragments(twin.parent)[0][:3]
        assert trace["uid"].replace("-", "") == bytes(preamble["uuid"]).hex()
        offset = "offset_s = {seconds};\n\toffset = {cycles};".format(**clock["offset-from-origin"])
        text = re.sub(r'uuid = ".*"', f'uuid = "{trace["uid"]}"', old.read_text())
        twin.write_text(re.sub(r"offset_s = .*\n.*", offset, text))


@pytest.mark.parametrize("source, arguments, contexts", [
    ("fields.c", [], [*ALL, "ip", "callstack-user", "perf:thread:page-fault"]),
    ("contexts.c", ["provide"], ["vtid", "$app.web:request"]),
], ids=["fields", "app"])
def test_both_formats_give_the_same_events(source, arguments, contexts):
    def record(path, *options):
        # One CPU gives the classes one order.
        run("taskset", "-c", min(os.sched_getaffinity(0)), ICHNO, "record", "-o", path, *options,
            "-t", ",".join(contexts), "--", build(source), *arguments)

    record("trace", CTF_2)
    assert_conforms("trace")
    as_ctf_1(record)
    assert len(events("trace")) > 3 and events("trace") == events("twin")
    assert events("trace", "--loglevel=info") == events("twin", "--loglevel=info")
    new, old = (new_babeltrace("--fields=all", path) for path in ("trace", "twin"))
    assert new.stderr == ""
    lines = [[line.split(" ", 3)[::3] for line in done.stdout.split("\n")] for done in (new, old)]
    assert lines[0] == lines[1]
    assert ichno("print", "--format=babeltrace", "trace").stdout == new_babeltrace("trace").stdout


@as_root
def test_the_kernel_trace_is_ctf_2_too():
    done = ichno("record", "-o", "trace", CTF_2, "-k", "sched_*", "--syscall", "openat", "-g", "--",
                 "sleep", "0.01")
    assert fragments("trace/kernel")[0][1]["environment"]["domain"] == "kernel"
    assert_conforms("trace")
    theirs = new_babeltrace("trace")
    assert theirs.stdout.count("\n") >= summary(done.stderr)[0] > 0 and theirs.stderr == ""
    assert ichno("print", "--format=babeltrace", "trace").stdout == theirs.stdout


def test_a_trace_without_events_has_valid_metadata():
    ichno("record", "-o", "trace", CTF_2, "true")
    assert assert_conforms("trace") == [] and new_babeltrace("trace").stderr == ""


def test_losses_are_counted():
    done = ichno("record", "-o", "trace", "--trace-format", "CTF-2", "-b", "16k", "--",
                 *undrained(build("writers.c"), "plain", 50000))
    count, lost, _ = summary(done.stderr)
    assert_conforms("trace")
    theirs = new_babeltrace("trace")
    assert theirs.stdout.count(" test:n: ") == count < count + lost == 50000
    assert sum(map(int, re.findall(r"discarded (\d+) event", theirs.stderr))) == lost


def test_a_session_keeps_its_format_through_everything():
    begin()
    assert status()["trace_format"] == "ctf-2" and "CTF 2" in ichno("status").stdout
    with emitter() as program:
        written = program.emit(10)
        wait_for_events(10)
        kill_recorder()
        written += program.emit(10)
        wait_for_events(20)
        with recorder_paused():
            next(Path("trace").rglob("metadata")).write_text("spoiled")
            ichno("regenerate", "metadata")
        ichno("add-context", "-t", "vpid", "-t", "callstack-user", "-t", "$app.a:b")
        written += program.emit(10)
        ichno("rotate")
        written += program.emit(10)
        wait_for_events(40)
        kill_recorder()
        waiting = program.emit(10)
    ichno("recover", "-o", "copy")
    assert numbers("copy") == waiting
    ichno("recover")
    ichno("destroy")
    assert len(fragments("trace")) == 2 and numbers("trace") == written + waiting


def test_a_loaded_session_takes_snapshots_in_it():
    begin("--snapshot")
    ichno("save")
    ichno("destroy")
    ichno("load", "trace")
    with emitter() as program:
        written = program.emit(10)
    ichno("snapshot", "record")
    assert numbers("trace") == written


def test_a_killed_record_is_recovered_in_it():
    process = start_recording(build("writers.c"), "gated", 100, options=[CTF_2])
    meet(process)
    kill_recorder(process.pid)
    finish(process)
    ichno("recover")
    assert numbers("trace") == list(range(100))


def test_the_default_and_refusals():
    refused(["record", "--trace-format=ctf-3", "true"], 2, "ctf-3", "ctf-1.8 or ctf-2")
    refused(["create", "--trace-format="], 2, "ctf-1.8 or ctf-2")
    ichno("create")
    assert status()["trace_format"] == "ctf-1.8"
