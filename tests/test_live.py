"""Live sessions, followed by babeltrace2 with no relay between."""

import os
import re
import signal
import socket
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen

import pytest

from faults import RECORDER, Fault, on_x86_64
from harness import (ICHNO, TIMEOUT, Trace, as_root, build, finish, meet, release, run, start,
                     wait_until)
from recorders import has_ended, kill_recorder, recorder_paused
from sessions import emitter, ichno, refused, status
from traces import new_babeltrace_path
from viewers import FROM_NOW, Client, begin, listed, viewer

HOST = os.uname().nodename
CPUS = sorted(os.sched_getaffinity(0))
ANY_LOSS = re.compile(r"WARNING: Tracer discarded (\d+) (event|packet)s? between .*")


def on_disk(path="trace"):
    return Trace(path).events


def port_is_free(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_viewers_follow_every_change_of_a_session(port):
    """Each step is seen while the session is quiet, which takes the other streams' beacons."""
    created = ichno("create", "trace", "-o", "trace", "--live", "10000", f"--live-port={port}")
    assert f"net://localhost:{port}/host/{HOST}/trace; any local user" in created.stderr
    server = status()["live"]["server_pid"]
    with ExitStack() as stack:
        viewers = [stack.enter_context(viewer(port, "trace", program))
                   for program in ("babeltrace2", new_babeltrace_path())]
        program = stack.enter_context(emitter())
        seen = 0

        def expect(more):
            nonlocal seen
            seen += more
            for each in viewers:
                each.wait_for(seen)

        def emit_on_each_cpu():
            for cpu in CPUS[:2]:
                os.sched_setaffinity(program.pid, {cpu})
                expect(len(program.emit(3)))

        ichno("enable-event", "test:*")
        ichno("start")
        emit_on_each_cpu()
        ichno("enable-event", "shop:*")
        program.each()
        expect(2)
        ichno("enable-channel", "--buffers-pid", "own")
        ichno("enable-event", "-c", "own", "db:query,test:*")
        program.each()
        expect(3)
        program.ask("fork", 5)
        expect(10)
        ichno("disable-event", "-c", "own", "test:*")
        assert "keeps the wall clock" in ichno("regenerate", "metadata").stderr
        ichno("enable-event", "db:failure")
        program.each()
        expect(4)
        ichno("rotate")
        emit_on_each_cpu()
        program.emit(2)
        ichno("stop")
        expect(2)
        ichno("rotate")
        ichno("start")
        emit_on_each_cpu()
        kill_recorder()
        program.emit(4)
        assert "restarted the recorder" in ichno("list").stderr
        expect(4)
        kept = on_disk("trace/archives")
        ichno("clear")
        emit_on_each_cpu()
        program.emit(1)
        ichno("destroy")
        assert port_is_free(port)
        older, newer = (sorted(each.finish()) for each in viewers)
    assert older == newer and len(older) == seen + 1
    cleared = 3 * len(CPUS[:2]) + 4
    assert older[:len(kept)] + older[len(kept) + cleared:] == sorted(on_disk())
    assert len({re.search(r"offset = \d+", path.read_text())[0]
                for path in Path("trace").rglob("metadata")}) == 1
    wait_until(lambda: has_ended(server))


@pytest.mark.parametrize("channel", [(), ("--buffers-pid",)])
def test_a_busy_session_is_seen_as_it_is_on_disk(port, channel, commit):
    """Through rotations, numbered files and short-lived processes, with the shortest delay."""
    begin(port, channel=("--tracefile-size=16k", "--subbuf-size=4k", "--num-subbuf=256", *channel),
          delay="1")
    ichno("enable-rotation", "--timer=70ms")
    with (viewer(port, "trace") as watching, emitter() as program, open("own", "w") as output,
          Popen([ICHNO, "print", "--json", status()["live"]["url"]], stdout=output) as own,
          ExitStack() as stack):
        stack.callback(own.kill)
        wait_until(lambda: listed(port)["trace"].viewers == 2)
        program.ask("flood", 1)
        for _ in range(25):
            goal = program.ask("progress") + 200
            program.ask("fork", 3)
            wait_until(lambda: program.ask("progress") >= goal)
        program.ask("flood", 0)
        ichno("destroy")
        events = watching.finish()
        assert own.wait(TIMEOUT) == 0
    assert len(events) > 5000 and sorted(events) == sorted(on_disk())
    printed, stored = Path("own").read_text(), ichno("print", "--json", "trace").stdout
    assert sorted(printed.splitlines()) == sorted(stored.splitlines())


def test_an_event_that_is_committed_after_a_beacon_is_not_before_it(port):
    holder = build("late_commit.c", plain=True)
    begin(port, channel=("--clock=monotonic",))
    with viewer(port, "trace") as watching, start(holder) as program, ExitStack() as stack:
        held_since = int(program.stdout.readline())
        meet(program)
        watching.wait_for(1)
        client = stack.enter_context(Client(port))
        _, (_, stream) = client.attach(client.sessions()["trace"].id, FROM_NOW)
        wait_until(lambda: client.index(stream.id).end > held_since + 10**8)
        release(program)
        assert finish(program).returncode == 0
        ichno("destroy")
        events = watching.finish()
    assert events == on_disk() and events[1].ns > held_since + 10**8


@on_x86_64
@pytest.mark.once
@pytest.mark.parametrize("nth", [1, 2], ids=["channel", "event"])
def test_a_declaration_stands_that_a_killed_recorder_had_not_noted(port, nth):
    """The viewer has read it by the time that the next recorder finds other events first."""
    fault = Fault(RECORDER, "kill", "recorder.metadata_written", nth=nth)
    variables = fault.prepare(Path("plan").resolve())
    begin(port)
    ichno("enable-event", "db:query", "--filter=n == 1")
    ichno("enable-channel", "second")
    ichno("enable-event", "-c", "second", "shop:order", "--filter=n == 0")
    with emitter() as program:
        program.emit(1)
        ichno("stop")
        ichno("start")
        kill_recorder()
        ichno("list", env={**os.environ, **variables})
        fault.arm()
        program.each(0)
        wait_until(lambda: fault.struck)
        with viewer(port, "trace") as watching:
            program.each(1)
            ichno("destroy")
            assert watching.finish()[-2:] == on_disk()[1:]
    assert [event.name for event in on_disk()] == ["test:n", "shop:order", "db:query"]


def test_a_late_viewer_sees_what_follows_and_only_its_losses(port):
    begin(port, channel=("--subbuf-size=4k", "--num-subbuf=2"))

    def overflow():
        with recorder_paused():
            program.emit(2000)
        ichno("stop")
        return status()

    with emitter() as program:
        before = overflow()
        ichno("start")
        with viewer(port, "trace") as watching:
            after = overflow()
            ichno("destroy")
            events = watching.finish()
    assert events == on_disk()[before["events"]:] != []
    assert sum(int(warning[1]) for warning in watching.warnings) == after["lost"] - before["lost"]
    assert 0 < before["lost"] < after["lost"]


def test_a_stalled_viewer_holds_nobody_up_and_learns_what_it_missed(port):
    begin(port, channel=("--tracefile-size=8k", "--tracefile-count=3", "--subbuf-size=4k",
                         "--num-subbuf=4", "--blocking-timeout=inf"))
    with viewer(port, "trace") as stalled, emitter() as program:
        os.sched_setaffinity(program.pid, {CPUS[0]})
        stalled.wait_for(len(program.emit(1)))
        stalled.process.send_signal(signal.SIGSTOP)
        with viewer(port, "trace") as keeping_up:
            for turn in range(12):
                program.emit(200)
                keeping_up.wait_for(200 * (turn + 1))
            assert status()["lost"] == 0
            ichno("destroy")
            assert [event.fields["n"] for event in keeping_up.finish()] == list(range(1, 2401))
        stalled.process.send_signal(signal.SIGCONT)
        events = stalled.finish(ANY_LOSS)
    assert [warning[2] for warning in stalled.warnings] == ["packet"]
    kept = run("babeltrace2", "trace").stdout.count("\n")
    assert [event.fields["n"] for event in events[-kept:]] == list(range(2401 - kept, 2401))


@pytest.mark.once
def test_sessions_share_the_default_port_on_loopback_alone(namespaces):
    script = """
        ichno create one --live; ichno create --live=2ms two; ichno enable-event a; ichno start
        babeltrace2 -i lttng-live net://localhost | sort
        awk '$4 == "0A" { print $2 }' /proc/net/tcp /proc/net/tcp6
        ichno list; ichno destroy one; babeltrace2 -i lttng-live net://localhost
        ichno destroy two; awk '$4 == "0A" { print $2 }' /proc/net/tcp
        ichno create --live --live-address=0.0.0.0; awk '$4 == "0A" { print $2 }' /proc/net/tcp
        ichno destroy"""
    up = ("import fcntl, socket, struct; "
          "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))")
    done = run("unshare", "--map-root-user", "--net", "sh", "-ec",
               f'/usr/bin/python3 -c "{up}"; {script}',
               env={**os.environ, "PATH": f"{ICHNO.parent}:{os.environ['PATH']}"})
    one, two = (f"net://localhost/host/{HOST}/{name} (timer = {us}, 0 stream(s), 0 client(s) "
                "connected)" for name, us in (("one", 1000000), ("two", 2000)))
    assert [line for line in done.stdout.splitlines() if re.match(r"net:|\w{8}:", line)] == [
        one, two, "0100007F:14E0", two, "00000000:14E0"]
    assert "one [inactive live]" in done.stdout and "two [active live]" in done.stdout
    assert done.stderr.count("any local user") == 3 and done.stderr.count("on the network") == 1


def test_record_is_followed_to_its_end(port):
    ichno("record", "-o", "trace", "true")
    with start(ICHNO, "record", "-f", "-o", "trace", f"--live-port={port}", "--live",
               build("emitter.c")) as process:
        meet(process)
        (name,) = listed(port)
        assert f"/host/{HOST}/{name}; any local user" in process.stderr.readline()
        with viewer(port, name) as watching:
            process.stdin.write("emit 5\n")
            process.stdin.flush()
            watching.wait_for(5)
            process.communicate("fork 7\n", timeout=TIMEOUT)
            assert process.returncode == 0 and port_is_free(port)
            assert watching.finish() == on_disk() and len(on_disk()) == 12


@as_root
def test_the_kernels_events_are_merged_with_a_programs(port):
    with start(ICHNO, "record", "-o", "trace", "--live=1ms", f"--live-port={port}", "--syscall",
               "clock_nanosleep", build("emitter.c")) as process:
        meet(process)
        with viewer(port, *listed(port)) as watching:
            process.stdin.write("flood 1\n")
            process.stdin.flush()
            wait_until(lambda: watching.output.read_text().count("syscall_exit") > 1000)
            process.communicate("flood 0\n", timeout=TIMEOUT)
            events = watching.finish()
    assert sorted(events) == sorted(on_disk())
    assert {"test:n", "syscall_entry_clock_nanosleep"} <= {event.name for event in events}


@as_root
def test_a_kernel_rule_appears_and_a_dead_pump_holds_nothing_back(port):
    begin(port)
    with viewer(port, "trace") as watching, emitter() as program:
        watching.wait_for(len(program.emit(1)))
        ichno("track", "-k", f"--pid={program.pid}")
        ichno("enable-event", "-k", "--syscall", "write")
        program.emit(1)
        wait_until(lambda: "syscall_entry_write" in watching.output.read_text())
        kill_recorder(status()["pump_pid"])
        program.emit(1)
        wait_until(lambda: watching.output.read_text().count("test:n") == 3)
        ichno("destroy")
        assert watching.finish() == on_disk()


def test_a_killed_record_gives_up_its_port_and_its_viewer_gets_the_rest(port):
    with start(ICHNO, "record", "-o", "trace", "--live", f"--live-port={port}", "--",
               build("emitter.c")) as process:
        meet(process)
        with viewer(port, *listed(port)) as watching:
            kill_recorder(process.pid)
            assert process.communicate("emit 5\n", timeout=TIMEOUT)[0] == "5\n"
            wait_until(lambda: port_is_free(port))
            ichno("recover")
            assert watching.finish() == on_disk() and len(on_disk()) == 5


def test_a_server_comes_back_and_a_session_is_saved_with_it(port):
    begin(port, delay="1.5s")
    first = status()["live"]
    url = f"net://localhost:{port}/host/{HOST}/trace"
    assert first == dict(delay_us=1500000, address="127.0.0.1", port=port, url=url,
                         server_pid=first["server_pid"])
    assert re.search(f"delay: +1500 ms\n +Live URL: +{re.escape(url)}\n", ichno("status").stdout)
    kill_recorder(first["server_pid"])
    assert f"restarted the live server on port {port}" in ichno("save").stderr
    assert list(listed(port)) == ["trace"]
    ichno("destroy")
    with socket.create_server(("127.0.0.1", port)):
        refused(["load", "trace"], 1, "already in use")
    assert ichno("list", "--json").stdout == ""
    assert "any local user" in ichno("load", "trace").stderr
    ichno("load", "--force", "trace")
    assert {**status()["live"], "server_pid": first["server_pid"]} == first
    with viewer(port, "trace") as watching, emitter() as program:
        watching.wait_for(len(program.emit(2)))


def test_refusals_leave_nothing_behind(port, runtime):
    with socket.create_server(("127.0.0.1", port)):
        for words in (["create", "-o", "trace"], ["record", "-o", "trace", "-d1", "-a"]):
            refused([*words, "--live", f"--live-port={port}"], 1, "already in use", "--live-port")
    for words, cause in (
            ("--live=0", "bad live delay"), ("--live=2h", "71min"), ("--live 1x", "bad live delay"),
            ("--live --live-port=65536", "bad port"), ("--live-port=1", "add --live"),
            ("--live --live-address=example", "use numbers"), ("--live --snapshot", "snapshots"),
            ("--live --no-output", "an output"), ("--live --trace-format=ctf-2", "ctf-1.8"),
            ("--spool-size=1M", "for a relay"), ("-U ftp://localhost", "starts with net://"),
            ("-U net://", "needs a host"), ("-U net://localhost:0", "1 to 65535"),
            ("-U net://localhost:1:2:3", "CONTROL_PORT"), ("-U net6://[::1", "brackets"),
            ("-U net://localhost/a/../b", "'..'"), ("-U tcp://localhost", "one port"),
            ("-C tcp://localhost", "go together"),
            ("-C net://localhost -D tcp://localhost", "both"),
            ("-U net://localhost --live --live-port=1", "the relay serves")):
        refused(["create", *words.split()], 2, cause)
    refused(["record", "--live", "--ring=1M", "true"], 2, "snapshots")
    assert not os.listdir(runtime / "sessions") and not os.listdir()
