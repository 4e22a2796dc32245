"""Snapshots, `record --ring`, `recover`, and recorders that die or run for long."""

import json
import os
import re
import signal
import statistics
import time
from pathlib import Path

import pytest

from faults import RECORDER, Fault, on_x86_64
from harness import (ICHNO, SANITIZE, Trace, build, finish, in_namespace, meet,
                     record, release, run, start, start_recording, summary, wait_until)
from recorders import (BLOCKING, SMALL, assert_last, checked_numbers, flight, has_ended,
                       kill_recorder, recorder_paused, stat_fields, streams, wait_for_events)
from sessions import begin, begin_snapshots, emitter, end, ichno, refused, status

# In a ring, test:n takes 32 bytes, with or without a vtid.
RECORD = 32


def snapshot(*options):
    said = json.loads(ichno("snapshot", "record", "--json", *options).stdout)
    trace = Trace(said["path"])
    assert (said["events"], said["lost"]) == (len(trace.events), trace.lost)
    trace.path = Path(said["path"])
    return trace


def test_a_snapshot_session_writes_only_when_asked_and_keeps_what_it_wrote(commit):
    begin_snapshots()
    assert snapshot().events == []
    with emitter() as program:
        numbers = program.emit(1000)
        assert len(os.listdir("shots")) == 1
        assert snapshot().numbered() == {0: numbers}
        numbers += program.emit(10)
        ichno("stop")
        program.emit(10)
    last = snapshot()
    assert last.numbered() == {0: numbers}
    assert re.fullmatch(r"snapshot-1-\d{8}-\d{6}-2", last.path.name)
    ichno("destroy")
    assert len(Trace("shots").events) == 2010


def test_a_full_ring_gives_its_newest_events_and_a_quiet_one_keeps_its_own(commit):
    begin_snapshots(*SMALL)
    flight("migrate", 10000)
    numbers = snapshot().numbered()[0]
    quiet = 100 if len(os.sched_getaffinity(0)) > 1 else 0
    assert numbers[:quiet] == list(range(quiet))
    assert_last(numbers[quiet:], 10000, at_least=3 * (4096 // RECORD - 1))


def test_snapshots_of_a_ring_that_is_being_lapped_are_whole(commit):
    begin_snapshots("--subbuf-size=4k", "--num-subbuf=16")
    with start(build("flight.c"), "lap") as program:
        try:
            assert program.stdout.readline() == "lapped\n"
            for _ in range(12):
                numbers = checked_numbers(snapshot())
                assert_last(numbers, numbers[-1] + 1)
        finally:
            release(program)
        count = int(program.stdout.readline())
    assert_last(checked_numbers(snapshot()), count, at_least=900)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_max_size_keeps_the_newest_events_of_all_cpus(clock):
    begin_snapshots(f"--clock={clock}")
    flight("alternate", 5000)
    trace = snapshot("--max-size=32k")
    assert trace.numbered() == {0: list(range(5000 - 32768 // RECORD, 5000))}
    assert sum(path.stat().st_size for path in streams(trace.path)) <= 32768
    assert len(snapshot().events) == 5000


def test_old_events_keep_their_times_across_recorders():
    begin_snapshots()
    flight("timed", 100)
    kill_recorder()
    flight("timed", 100)
    ichno("stop")
    ichno("start")
    flight("timed", 100)
    time.sleep(0.3)
    late = [event.ns - event.fields["before"] for event in snapshot().events]
    assert len(late) == 300 and min(late) > -2000
    # Preemption makes some late; a wrong line through the clock readings would make most so.
    assert all(statistics.median(late[at:at + 100]) < 50000 for at in (0, 100, 200))


def test_snapshot_outputs(tmp_path):
    ichno("create", "box", "--snapshot", "--no-output")
    ichno("enable-event", "test:*")
    refused(["snapshot", "record", "here"], 1, "never been started")
    ichno("start")
    flight("migrate", 1000)
    refused(["snapshot", "record"], 1, "no snapshot output")
    assert "None" in ichno("snapshot", "list-output").stdout
    ichno("snapshot", "add-output", "--name=night", "--max-size=8k", "kept")
    refused(["snapshot", "add-output", "more"], 1, "del-output")
    assert f"[1] night: {tmp_path}/kept" in ichno("snapshot", "list-output").stdout
    refused(["snapshot", "list-output", "--name=night"], 2, "takes no --name")
    refused(["snapshot", "list-output", "--max-size=8k"], 2, "takes no --max-size")
    refused(["snapshot", "del-output", "1", "--max-size=8k"], 2, "takes no --max-size")
    assert "--kernel has no effect" in ichno("list", "box", "-k").stderr
    assert json.loads(ichno("snapshot", "list-output", "--json").stdout) == {
        "id": 1, "name": "night", "path": f"{tmp_path}/kept", "max_size": 8192}
    trace = snapshot()
    assert trace.path.match("kept/night-*") and len(trace.events) == 8192 // RECORD
    assert snapshot("--name=day").path.match("kept/day-*")
    trace = snapshot(f"file://{tmp_path}/once")
    assert trace.path.match("once/snapshot-*") and len(trace.events) == 1000
    refused(["snapshot", "del-output", "day"], 1, "no snapshot output day")
    ichno("snapshot", "del-output", "night")
    assert ichno("snapshot", "list-output", "--json").stdout == ""


def test_snapshot_refusals():
    begin_snapshots()
    Path("file").touch()
    refused(["snapshot"], 2, "record [DIR|URL]")
    refused(["snapshot", "record", "--max-size=100"], 2, "4k or more")
    refused(["snapshot", "record", "--name=../up"], 2, "name")
    refused(["snapshot", "record", "ftp://relay"], 2, "starts with net://")
    refused(["snapshot", "record", "file"], 1, "Not a directory")
    refused(["rotate"], 1, "writes no trace")
    refused(["enable-channel", "--discard", BLOCKING, "waits"], 1, "cannot block")
    begin()
    refused(["snapshot", "record"], 1, "--snapshot")
    assert sorted(os.listdir()) == ["file", "trace"]


def test_clear_empties_a_snapshot_session_and_forgets_its_losses():
    begin_snapshots("--discard", *SMALL)
    with emitter() as program:
        program.emit(5000)
        full = snapshot()
        assert full.lost and len(full.events) + full.lost == 5000
        ichno("clear")
        numbers = program.emit(10)
    trace = snapshot()
    assert (trace.numbered(), trace.lost) == ({0: numbers}, 0)


def test_ring_writes_the_last_events_at_exit(commit):
    trace = record(build("flight.c"), "migrate", 101000, options=["--ring=64k"])
    assert_last(trace.numbered()[0], 101000, at_least=65536 // RECORD * 7 // 8)
    assert len(trace.events) <= 65536 // RECORD and "killed" not in trace.stderr


def test_ring_writes_the_last_events_of_a_crash_and_names_the_signal(commit):
    program = build("flight.c", plain=True)
    trace = record(program, "crash", 50000, options=["--ring=64k"], status=139)
    assert_last(trace.numbered()[0], 50000, at_least=1500)
    assert trace.stderr.splitlines()[-2] == f"ichno: {program} was killed by SIGSEGV"


def test_a_status_that_only_looks_like_a_signal_names_none():
    assert "killed" not in record("sh", "-c", "exit 139", status=139).stderr


def announced_snapshot(process):
    line = process.stderr.readline()
    return Trace(re.fullmatch(r".*snapshot of \d+ events, .*, (.*)\n", line)[1])


def test_ring_saves_a_crash_before_descendants_write_over_it():
    process = start_recording(build("flight.c", plain=True), "crash-and-leave-child", 50000,
                              options=["--ring=64k"])
    assert_last(announced_snapshot(process).numbered()[0], 50000, at_least=1500)
    release(process)
    assert finish(process).returncode == 139
    assert list(Trace("trace/ust").numbered()) == [1]


def test_ring_writes_a_snapshot_at_each_sigusr1(commit):
    process = start_recording(build("writers.c"), "gated", 50000, options=["--ring=64k"])
    meet(process)
    process.send_signal(signal.SIGUSR1)
    assert announced_snapshot(process).numbered() == {0: list(range(10))}
    release(process)
    meet(process)
    process.send_signal(signal.SIGUSR1)
    numbers = announced_snapshot(process).numbered()[0]
    assert_last(numbers, 50000, at_least=1500)
    done = finish(process)
    assert (done.returncode, summary(done.stderr)) == (0, (len(numbers), 0, "trace"))
    assert Trace("trace/ust").numbered() == {0: numbers}


@pytest.mark.parametrize("options", [[], ["--ring=1M"]])
def test_recover_from_a_killed_record(options, commit, runtime):
    process = start_recording(build("writers.c"), "gated", 1000, options=options)
    meet(process)
    kill_recorder(process.pid)
    finish(process)
    done = ichno("recover", "-o", "copy")
    copy = Trace("copy")
    assert summary(done.stderr) == (len(copy.events), 0, "copy")
    assert_last(copy.numbered()[0], 1000, at_least=1000 if options else 990)
    refused(["recover", "-o", "copy"], 1, "--force")
    assert "1000 events, 0 lost" in ichno("recover").stderr
    assert Trace("trace").numbered() == {0: list(range(1000))}
    assert list(runtime.glob("sessions/*")) == []
    assert "nothing to recover" in ichno("recover").stderr
    refused(["recover", "-o", "more"], 1, "no session has lost its recorder")


def test_recover_from_a_killed_recorder(commit):
    begin()
    with emitter() as program:
        written = program.emit(100)
        wait_for_events(100)
        kill_recorder()
        assert Trace("trace").numbered() == {0: written}
        waiting = program.emit(100)
    ichno("recover", "-o", "copy")
    assert Trace("copy").numbered() == {0: waiting}
    assert summary(ichno("recover").stderr)[:2] == (200, 0)
    assert Trace("trace").numbered() == end().numbered() == {0: written + waiting}


def test_recover_takes_a_snapshot_of_a_snapshot_session():
    begin_snapshots()
    kill_recorder()
    flight("migrate", 200)
    assert Trace(summary(ichno("recover").stderr)[2]).numbered() == {0: list(range(200))}


def test_the_next_command_restarts_a_recorder_and_repairs_a_cut_write():
    begin()
    with emitter() as program:
        numbers = program.emit(100)
        wait_for_events(100)
        kill_recorder()
        for path in Path("trace").rglob("*"):
            if path.is_file():
                path.write_bytes(path.read_bytes() + path.read_bytes()[:100])
        numbers += program.emit(100)
        assert "restarted the recorder of session trace" in ichno("list").stderr
        numbers += program.emit(100)
        wait_for_events(300)
    assert Trace("trace").numbered() == {0: numbers}


@pytest.mark.parametrize("channel", [[], ["--buffers-pid", "--tracefile-size=16k"]])
def test_killing_the_recorder_under_load_loses_and_repeats_nothing(channel, commit):
    begin(channel=["--subbuf-size=4k", "--num-subbuf=2048", "--read-timer=1ms", *channel])
    ichno("enable-rotation", "--size=64k")
    with emitter() as program:
        # All fit in one ring, however little the recorders get done.
        program.ask("limit", 200_000)
        program.ask("flood", 1)
        for attempt in range(25):
            pid = status()["recorder_pid"]
            count = program.ask("emit", 1000)
            time.sleep(attempt % 5 / 4000)
            kill_recorder(pid)
        flooded = program.ask("flood", 0)
    trace = end()
    assert (trace.numbered(), trace.lost) == ({0: list(range(count)), 1: list(range(flooded))}, 0)


def test_a_recorder_that_is_told_to_end_writes_what_there_is():
    begin()
    with recorder_paused() as pid:
        flight("migrate", 200)
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: has_ended(pid))
    assert Trace("trace").numbered() == {0: list(range(200))}


@pytest.mark.once
@on_x86_64
def test_so_does_one_that_is_told_before_its_first_pass():
    begin()
    kill_recorder()
    flight("migrate", 200)
    fault = Fault(RECORDER, "hold", "recorder.born")
    restarter = start(ICHNO, "list", env=fault.armed_environment())
    wait_until(lambda: fault.holds)
    os.kill(fault.victim, signal.SIGTERM)
    fault.release()
    assert finish(restarter).returncode == 0
    wait_until(lambda: has_ended(fault.victim))
    assert Trace("trace").numbered() == {0: list(range(200))}


def test_a_full_disk_is_reported_until_writing_works_again(namespaces):
    done = in_namespace("""
        until_status() { until ichno status --json | grep -q "$1"; do sleep 0.02; done; }
        mkdir disk; mount -t tmpfs -o size=1M tmpfs disk
        ichno create trace -o disk/trace; ichno enable-event 'test:*'; ichno start
        "$1" migrate 100; until_status '"events":100,'
        cat /dev/zero > disk/filler || true
        "$1" migrate 20000; until_status 'No space left'
        until_status '"lost":[1-9]'; ichno stop 2>&1 || true
        rm disk/filler; ichno start
        "$1" execed 100; until_status '"failure":null'
        ichno destroy; cp -r disk/trace .
    """, build("flight.c"))
    trace = Trace("trace")
    assert trace.numbered()[2] == list(range(100)) and len(trace.events) + trace.lost == 20200
    assert f"{trace.lost} lost: the trace could not be written at the time" in done.stderr


@pytest.mark.parametrize("victim", ["", "index", "metadata", "channel0_*"])
def test_a_new_recorder_goes_on_after_files_are_deleted(victim):
    begin()
    flight("alternate", 1000)
    wait_for_events(1000)
    kill_recorder()
    run("sh", "-c", f"rm -r trace/ust/uid/*/64-bit/{victim}")
    flight("alternate", 200)
    kept = 1000 if victim in ("index", "metadata") else 0
    assert end().numbered()[0] == [*range(kept), *range(200)]


def test_a_running_recorder_goes_on_after_its_trace_is_deleted():
    begin()
    with emitter() as program:
        program.emit(10)
        wait_for_events(10)
        # So that the one pass that fails has them all.
        with recorder_paused():
            run("rm", "-r", "trace")
            program.emit(10)
        wait_until(lambda: status()["lost"] == 10 and Path("trace").exists())
        numbers = program.emit(10)
        wait_until(lambda: not status()["failure"])
    assert end().numbered() == {0: numbers}


@pytest.mark.parametrize("file", ["config", "status"])
@pytest.mark.parametrize("started, words", [(True, []), (True, ["--all"]), (False, ["trace"])])
def test_destroy_removes_a_damaged_session(file, started, words, runtime):
    begin()
    with emitter() as program:
        numbers = program.emit(100)
        pid = status()["recorder_pid"]
        if not started:
            ichno("stop")
        (runtime / "sessions/trace" / file).write_bytes(b"damage")
        refused(["start"], 1, "damaged", "ichno destroy trace")
        assert ichno("destroy", *words).stdout == "Session trace destroyed\n"
        assert list(runtime.glob("sessions/*")) == [] and not program.ask("enabled")
    wait_until(lambda: has_ended(pid))
    assert Trace("trace").numbered() == {0: numbers}


def test_a_recorder_does_not_grow(runtime):
    begin(channel=["--buffers-pid", *SMALL])
    ichno("enable-rotation", "--timer=20ms")
    pid = status()["recorder_pid"]
    session = runtime / "sessions/trace"

    def size_after(processes):
        flight("brood", 200)
        wait_for_events(processes)
        wait_until(lambda: not [*session.glob("rings-*"), *session.glob("progress-*")])
        wait_until(lambda: len(os.listdir(f"/proc/{pid}/fd")) <= 12)
        memory = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
        return (sum(path.stat().st_blocks for path in session.iterdir()), int(memory),
                Path(f"/proc/{pid}/maps").read_text().count("\n"))

    first, *_, last = [size_after(200 * n) for n in range(1, 5)]
    assert status()["recorder_pid"] == pid and last[0] == first[0]
    # The sanitizer's allocator holds on to what is freed.
    assert SANITIZE or (last[1] < first[1] + 2048 and last[2] <= first[2] + 4)


def test_an_idle_recorder_sleeps():
    begin()
    flight("migrate", 1000)
    pid = status()["recorder_pid"]
    wait_for_events(1000)

    def used():
        sleeps = re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)",
                           Path(f"/proc/{pid}/status").read_text())[1]
        return int(sleeps), sum(map(int, stat_fields(pid)[11:13])) / os.sysconf("SC_CLK_TCK")

    began, before = time.monotonic(), used()
    wait_until(lambda: used()[0] >= before[0] + 10)
    after, elapsed = used(), time.monotonic() - began
    # A slow machine only helps both.
    assert after[0] - before[0] <= 30 * elapsed + 2 and after[1] - before[1] < elapsed / 4
