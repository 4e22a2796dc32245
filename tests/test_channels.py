"""What a channel's attributes do to the events: full buffers, owners, files and timers."""

import os
import re
import select
from pathlib import Path
from subprocess import TimeoutExpired

import pytest

from faults import COMMAND, Fault, on_x86_64
from harness import ICHNO, TIMEOUT, Trace, build, finish, meet, release, run, start, wait_until
from recorders import (BLOCKING, SMALL, assert_last, checked_numbers, flight, kill_recorder,
                       recorder_paused, streams, wait_for_events)
from sessions import begin, emitter, end, ichno, status


def pinned(*command):
    return ["taskset", "-c", min(os.sched_getaffinity(0)), *command]


def test_discard_keeps_the_oldest_and_counts_the_rest(commit):
    begin(channel=["--discard", *SMALL])
    with recorder_paused():
        run(*pinned(build("flight.c"), "execed", 5000))
    said = ichno("stop").stderr
    trace = Trace("trace")
    assert trace.numbered() == {2: list(range(5000 - trace.lost))} and 0 < trace.lost < 4600
    assert f"has lost {trace.lost} events" in said and "--subbuf-size" in said
    assert status()["lost"] == trace.lost


def test_overwrite_keeps_the_newest_and_says_so(commit):
    begin(channel=["--overwrite", *SMALL])
    with recorder_paused():
        run(*pinned(build("flight.c"), "execed", 5000))
    assert "overwritten" in ichno("stop").stderr
    assert_last(Trace("trace").numbered()[2], 5000, at_least=380)


def test_overwrite_tears_nothing_while_the_recorder_reads(commit):
    begin(channel=["--overwrite", *SMALL, "--tracefile-size=128k", "--tracefile-count=4"])
    with start(build("flight.c"), "lap") as program:
        try:
            assert program.stdout.readline() == "lapped\n"
            wait_for_events(5000)
        finally:
            release(program)
        count = int(program.stdout.readline())
    numbers = checked_numbers(end())
    assert numbers == sorted(set(numbers)) and numbers[-1] == count - 1


def test_blocking_loses_nothing_even_across_commands(commit):
    begin(channel=[BLOCKING, *SMALL])
    process = start(build("writers.c"), "four-threads", 10000)
    for n in range(3):
        ichno("enable-event", f"more:{n}")
    assert finish(process).returncode == 0
    trace = end()
    assert (trace.numbered(), trace.lost) == ({n: list(range(10000)) for n in range(4)}, 0)


@pytest.mark.once
@on_x86_64
def test_blocking_loses_nothing_while_a_slow_command_replaces_the_recorder():
    begin(channel=[BLOCKING, *SMALL])
    recorder = os.pidfd_open(status()["recorder_pid"])
    fault = Fault(COMMAND, "hold", "command.displacing")
    command = start(ICHNO, "enable-event", "more:*", env=fault.armed_environment())
    assert select.select([recorder], [], [], TIMEOUT)[0]
    os.close(recorder)
    process = start(build("flight.c"), "execed", 5000)
    with pytest.raises(TimeoutExpired):
        process.wait(0.3)
    fault.release()
    assert finish(command).returncode == finish(process).returncode == 0
    trace = end()
    assert (trace.numbered(), trace.lost) == ({2: list(range(5000))}, 0)


def test_a_blocked_writer_gives_up_at_its_time_out(commit):
    begin(channel=["--blocking-timeout=2ms", *SMALL])
    with recorder_paused():
        run(*pinned(build("flight.c"), "execed", 600))
    trace = end()
    assert trace.lost and trace.numbered() == {2: list(range(600 - trace.lost))}


def test_a_blocked_writer_waits_for_a_slow_recorder_but_not_for_a_dead_one():
    begin(channel=["--blocking-timeout=600s", *SMALL])
    with recorder_paused():
        process = start(build("flight.c"), "execed", 5000)
        wait_until(lambda: "futex" in Path(f"/proc/{process.pid}/wchan").read_text())
    assert finish(process).returncode == 0
    wait_for_events(5000)
    kill_recorder()
    flight("migrate", 5000)
    trace = end()
    assert trace.numbered()[2] == list(range(5000))
    assert trace.lost and len(trace.events) + trace.lost == 10000


def test_each_process_has_its_own_trace_across_fork_and_exec(commit, runtime):
    begin(channel=["--buffers-pid"])
    parent, child = flight("family", 100).split()
    wait_until(lambda: not list(runtime.glob("sessions/trace/rings-*")))
    wait_until(lambda: status()["events"] == 400)
    found = {re.fullmatch(r"(\w+-\d+)-\d{8}-\d{6}-[\d.]+", path.name)[1]: Trace(path).numbered()
             for path in Path("trace/ust/pid").iterdir()}
    assert found == {f"flight-{parent}": {0: list(range(200))},
                     f"flight-{child}": {1: list(range(100))},
                     f"execed-{child}": {2: list(range(100))}}
    assert len(end().events) == 400


def test_a_child_outlives_its_parents_rings(commit, runtime):
    begin(channel=["--buffers-pid"])
    process = start(build("flight.c"), "daemonize", 100)
    meet(process)
    wait_for_events(100)
    wait_until(lambda: not list(runtime.glob("sessions/trace/rings-*")))
    finish(process)
    assert end().numbered() == {0: list(range(100)), 1: list(range(100))}


def test_processes_that_lived_only_while_the_recorder_was_dead_are_written():
    begin(channel=["--buffers-pid", *SMALL])
    kill_recorder()
    flight("brood", 30)
    assert end().numbered() == {0: list(range(30))}


def test_a_snapshot_session_keeps_the_last_sixteen_ended_processes(runtime):
    ichno("create", "--snapshot", "-o", "shots")
    ichno("enable-channel", "--buffers-pid", *SMALL, "channel0")
    ichno("enable-event", "test:*")
    ichno("start")
    with emitter() as program:
        program.emit(5)
        with recorder_paused():
            flight("brood", 40)
        wait_until(lambda: len(list(runtime.glob("sessions/*/rings-*"))) == 17)
        ichno("snapshot", "record")
    assert Trace("shots").numbered() == {0: [*range(5), *range(24, 40)]}


def test_channels_of_each_kind_side_by_side():
    begin()
    with emitter() as program:
        program.emit(10)
        for name, option in [("own", "--buffers-pid"), ("last", "--overwrite")]:
            ichno("enable-channel", option, name)
            ichno("enable-event", "-c", name, "test:*")
        program.emit(10)
        kill_recorder()
        program.emit(10)
    assert sorted(end().numbered()[0]) == sorted([*range(10), *3 * list(range(10, 30))])


def test_tracefile_size_splits_a_stream_and_loses_nothing(commit):
    begin(channel=[BLOCKING, *SMALL, "--tracefile-size=16k"])
    flight("execed", 20000)
    assert end().numbered() == {2: list(range(20000))}
    assert len(streams()) >= 20
    for path in streams():
        assert re.fullmatch(r"channel0_\d+_\d+", path.name) and path.stat().st_size <= 16384


@pytest.mark.parametrize("count", [1, 3])
def test_tracefile_count_keeps_the_newest_files(count):
    begin(channel=[BLOCKING, *SMALL, "--tracefile-size=16k", f"--tracefile-count={count}"])
    run(*pinned(build("flight.c"), "execed", 20000), env={**os.environ, "ICHNO_RSEQ": "0"})
    assert_last(end().numbered()[2], 20000, at_least=max(1, 600 * (count - 1)))
    assert [path.name.split("_")[2] for path in streams()] == [str(n) for n in range(count)]


@pytest.mark.parametrize("timer", [[], ["--switch-timer=2ms"], ["--read-timer=1h"]])
def test_a_few_events_reach_the_disk_without_a_stop(timer):
    begin(channel=timer)
    flight("execed", 3)
    wait_for_events(3)
    assert Trace("trace").numbered() == {2: [0, 1, 2]}
