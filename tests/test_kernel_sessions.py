"""Kernel events through record, count, sessions and triggers: see programs/seeker.c.

On this machine each test traces only what it starts. The machine-wide ones run in the guest.
"""

import json
import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from faults import COMMAND, Fault, on_x86_64
from guest import scenario
from harness import (ICHNO, SANITIZE, Trace, as_root, assert_refused, build, finish,
                     finish_recording, record, run, start, start_recording, wait_until)
from recorders import has_ended
from sessions import emitter, end, ichno, refused, status

ENTRY, EXIT = "syscall_entry_lseek", "syscall_exit_lseek"


def calls(trace):
    return [event for event in trace.named(ENTRY) if event.fields["fd"] == 999]


def seeks(trace):
    return [event.fields["offset"] for event in calls(trace)]


def seeker():
    return emitter(build("seeker.c"))


def begin(program, *rule, create=(), channel=()):
    ichno("create", "trace", "-o", "trace", *create)
    ichno("track", "-k", f"--pid={program.pid}")
    if channel:
        ichno("enable-channel", "-k", *channel, "channel0")
    ichno("enable-event", "-k", *(rule or ["--syscall", "lseek"]))
    ichno("start")


def pump_of(runtime):
    """The ichno-kernel of the one session, which `status` does not show if it is a recording."""
    (path,) = runtime.glob("sessions/*/pump")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as peer:
        peer.connect(str(path))
        return struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


class Driven:
    """A seeker under `record`, which passes its input and output through."""

    def __init__(self, *options):
        self.process = start_recording(build("seeker.c"), options=options)
        assert self.process.stdout.readline() == "ready\n"

    def seek(self, count):
        self.process.stdin.write(f"emit {count}\n")
        self.process.stdin.flush()
        self.process.stdout.readline()


@as_root
def test_a_system_call_lies_between_the_events_around_it():
    done = run(ICHNO, "record", "-o", "trace", "--syscall", "lseek", "-b", "128M", "-t", "none",
               "--", build("seeker.c"), 100000)
    assert ", 0 lost" in done.stderr
    lines = run("babeltrace2", "--no-delta", "--fields=emf", "--names=none", "trace").stdout
    names = [line.split()[1] for line in lines.splitlines()]
    names = names[names.index("test:n:"):]
    assert names[:300000] == ["test:n:", ENTRY + ":", EXIT + ":"] * 100000


@as_root
def test_the_kernel_trace_is_private_and_in_lttngs_layout():
    trace = record("sh", "-c", f"{build('seeker.c')} 3; exit 7", status=7,
                   options=["-k", "sched:sched_switch,sched_process_*", "--syscall", "lseek"])
    assert seeks(trace) == [0, 1, 2] and trace.named("sched_process_fork")
    assert trace.named("lttng_statedump_process_state")
    assert calls(trace)[0].context == {"tid": trace.named("test:n")[0].context["vtid"]}
    metadata = Path("trace/kernel/metadata").read_text()
    assert 'domain = "kernel"' in metadata and 'tracer_name = "lttng-modules"' in metadata
    assert {path.name for path in Path("trace/kernel").glob("channel0_*")} == {
        f"channel0_{event.cpu}" for event in trace.all if ":" not in event.name}
    assert not any(path.stat().st_mode & 0o077 for path in Path("trace").rglob("*"))
    assert seeks(record(build("seeker.c"), 1, options=["--force", "--syscall", "lseek"])) == [0]
    record("true", options=["--force"])
    assert os.listdir("trace") == ["ust"]


@as_root
@pytest.mark.parametrize("options, numbers, offsets", [
    (["--syscall", "lseek", "--filter", "offset > 2"], [0, 1, 2, 3, 4], [3, 4]),
    (["--syscall", "lseek", "-e", "test:n", "--filter", "n == 1"], [1], [0, 1, 2, 3, 4]),
    (["--filter", '$ctx.procname == "other"', "--syscall", "lseek"], [], []),
    (["--filter", '$ctx.procname == "seek*"', "--syscall", "lseek"], [*range(5)], [*range(5)]),
    (["--syscall", "ls*", "-x", "lseek,test:*"], [], [])])
def test_a_filter_is_for_the_source_before_it(options, numbers, offsets):
    trace = record(build("seeker.c"), 5, options=options)
    assert (trace.numbered()[0], seeks(trace)) == (numbers, offsets)


@as_root
def test_a_filter_or_key_that_suits_no_kernel_event_is_named():
    trace = record("true", options=["--syscall", "lseek", "--filter", "ofset > 2"])
    assert f"never matches {ENTRY} or {EXIT}" in trace.stderr and "ofset" in trace.stderr
    refused(["count", "--syscall", "lseek", "--by", "tid,ofset", "true"], 1, "'ofset'", ENTRY)
    options = ["-f", "--syscall", "lseek", "--filter", "offset > $ctx.tid"]
    assert "never" not in record("true", options=options).stderr


@as_root
def test_a_context_goes_to_each_domain_that_has_it():
    trace = record(build("seeker.c"), 1,
                   options=["--syscall", "lseek", "-t", "pid,procname,pthread_id,uid"])
    kernel, user = calls(trace)[0], trace.named("test:n")[0]
    pid = trace.named("ichno:process")[0].fields["vpid"]
    assert kernel.context == {"tid": pid, "pid": pid, "uid": 0}
    assert list(user.context) == ["pthread_id"]
    assert all('procname = "seeker"' in event.context_text for event in (kernel, user))


@as_root
def test_samples_come_with_stacks_and_mappings():
    trace = record("sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done",
                   options=["-F", "2000", "--sample", "cpu-clock", "-g"])
    assert any(event.context["_callstack_user_length"] for event in trace.named("perf:sample"))
    assert any("libc" in event.text for event in trace.named("perf:mmap2"))


@as_root
def test_what_the_kernel_drops_is_counted(runtime):
    driven = Driven("-k", ENTRY, "--filter", "fd == 999", "-e", "none", "-b", "16k")
    os.kill(pump_of(runtime), signal.SIGSTOP)
    driven.seek(20000)
    trace = finish_recording(driven.process)
    # LeakSanitizer seeks too, at the exit, and the kernel drops those before the filter runs.
    assert trace.lost and 0 <= len(trace.events) + trace.lost - 20000 <= (8 if SANITIZE else 0)
    assert f"{trace.lost} lost: the kernel's buffer was full; raise --buffer-size" in trace.stderr


@as_root
def test_the_pump_waits_for_the_recorder():
    driven = Driven("-k", ENTRY, "-e", "none", "-b", "16k")
    driven.process.send_signal(signal.SIGSTOP)
    driven.seek(600)  # more than the ring holds, and less than the kernel's
    driven.process.send_signal(signal.SIGCONT)
    assert seeks(finish_recording(driven.process)) == list(range(600))


@as_root
def test_a_ring_keeps_the_last_kernel_events():
    offsets = seeks(record(build("seeker.c"), 5000, options=["--ring=64k", "--syscall", "lseek"]))
    assert 50 < len(offsets) < 5000 and offsets == list(range(5000 - len(offsets), 5000))


@as_root
@pytest.mark.parametrize("waits", [False, True])
def test_the_pump_of_a_killed_record_ends_and_its_events_are_recovered(runtime, waits):
    driven = Driven("--syscall", "lseek")
    pump = pump_of(runtime)
    driven.seek(5)
    driven.process.kill()
    driven.process.wait()
    if waits:
        wait_until(lambda: has_ended(pump))
    assert "completed" in ichno("recover").stderr
    finish(driven.process)
    wait_until(lambda: has_ended(pump))
    assert seeks(Trace("trace")) == list(range(5))


@as_root
def test_record_fails_if_its_pump_was_killed(runtime):
    driven = Driven("--syscall", "lseek")
    os.kill(pump_of(runtime), signal.SIGKILL)
    assert "ichno-kernel was killed" in finish_recording(driven.process, status=1).stderr


@as_root
def test_record_attaches_to_a_program_without_libichno():
    with start("sh", "-c", "read line; exec sleep 0") as shell:
        recording = start(ICHNO, "record", "-o", "trace", "--syscall", "execve", "-p", shell.pid)
        assert "Ctrl-C" in recording.stderr.readline()
        finish(shell)
    assert finish_recording(recording).named("syscall_exit_execve")[-1].context["tid"] == shell.pid


@as_root
@pytest.mark.parametrize("options, code, cause", [
    ("-k sched_swich", 1, "sched_switch"), ("--syscall opneat", 1, "openat"),
    ("-k ,", 2, "pattern"), ("-F 0", 2, "frequency"), ("-F 9 -F 8", 2, "once"),
    ("--sample nothing", 2, "nothing"),
    ("--uprobe /bin/true", 2, "SYMBOL"), ("-k sched_switch -t colour", 2, "colour"),
    ("-k sched_switch --filter a==1 --filter b==1", 2, "only one")])
def test_a_bad_source_runs_nothing_and_leaves_nothing(options, code, cause, runtime):
    done = run(ICHNO, "record", *options.split(), "--", "touch", "ran", check=False)
    assert_refused(done, code, cause)
    assert os.listdir() == [] and list(runtime.glob("sessions/*")) == []


@as_root
def test_count_takes_kernel_events():
    def count(*options):
        lines = ichno("count", "--json", *options, "--", build("seeker.c"), 1000).stdout
        return {row["key"]: row["value"] for row in map(json.loads, lines.splitlines())}

    plain = count("--syscall", "lseek", "-e", "test:n")
    assert plain["test:n"] == 1000 and 1000 <= plain[ENTRY] == plain[EXIT] < 1100
    assert count("--syscall", "lseek", "--filter", "fd == 999 && offset < 10",
                 "--by", "procname,fd") == {"seeker/999": 10}
    assert count("--syscall", "lseek", "--by", "fd", "--sum", "offset")["999"] == 499500


@as_root
def test_a_session_records_from_start_to_stop_and_follows_changes():
    with seeker() as program, seeker() as other:
        program.emit(2)
        begin(program)
        ichno("enable-event", "test:n")
        wanted = program.emit(3)
        other.emit(100)
        wanted += range(5, program.ask("thread", 2))
        for off, on in [("stop", "start"), ("disable-channel -k channel0",
                                            "enable-channel -k channel0"),
                        ("disable-event -k --syscall lseek", "enable-event -k --syscall lseek"),
                        (f"untrack -k -p {program.pid}", f"track -k -p {program.pid}")]:
            ichno(*off.split())
            program.emit(2)
            ichno(*on.split())
            wanted += program.emit(2)
        ichno("add-context", "-k", "-t", "pid")
        wanted += program.emit(1)
        shown = status()
        assert [(channel["domain"], channel["name"]) for channel in shown["channels"]] == [
            ("kernel", "channel0"), ("user", "channel0")]
        assert "lseek [enabled] (syscall)" in ichno("list", "trace").stdout
        assert "rings-0" not in Path(f"/proc/{program.pid}/maps").read_text()
        ichno("stop")
        trace = Trace("trace")
        assert seeks(trace) == wanted and trace.named(ENTRY)[-1].context == {"pid": program.pid}
        assert len(trace.named("test:n")) == 100 + wanted[-1] + 1 - 4
        wait_until(lambda: has_ended(shown["pump_pid"]))


@as_root
def test_each_channel_gets_what_its_own_rules_select():
    with seeker() as program:
        begin(program, "--syscall", "lseek", "--filter", "offset < 2")
        ichno("enable-event", "-k", "-c", "other", "--syscall", "write")
        ichno("add-context", "-k", "-c", "other", "-t", "tid")
        program.emit(5)
        trace = end()
    assert seeks(trace) == [0, 1] and not trace.named(EXIT) and not trace.named(ENTRY)[0].context
    assert [event.context for event in trace.named("syscall_entry_write")] == [{"tid": program.pid}]


@as_root
def test_rotation_and_clear_cover_the_kernel_trace():
    with seeker() as program:
        begin(program)
        first = program.emit(3)
        ichno("rotate")
        program.emit(3)
        ichno("clear")
        last = program.emit(3)
        ichno("destroy")
    chunks = sorted(Path("trace/archives").iterdir(), key=lambda path: path.name[-1])
    assert [seeks(Trace(chunk)) for chunk in chunks] == [first, last]
    assert [os.listdir(chunk) for chunk in chunks] == [["kernel"]] * 2


@as_root
def test_a_snapshot_holds_the_latest_kernel_event():
    with seeker() as program:
        begin(program, create=["--snapshot"])
        wanted = program.emit(10)
        ichno("snapshot", "record")
        assert seeks(Trace("trace")) == wanted


@as_root
@on_x86_64
@pytest.mark.once
@pytest.mark.parametrize("command", ["stop", "destroy"])
def test_a_pump_that_dies_as_its_session_stops_is_reported(command):
    with seeker() as program:
        begin(program)
        pump, fault = status()["pump_pid"], Fault(COMMAND, "hold", "command.ending_pump")
        process = start(ICHNO, command, env=fault.armed_environment())
        wait_until(lambda: fault.holds)
        os.kill(pump, signal.SIGKILL)
        wait_until(lambda: has_ended(pump))
        fault.release()
        done = finish(process)
    assert (done.returncode, done.stderr.count("the last kernel events of session trace")) == (0, 1)


@as_root
def test_the_next_command_restarts_a_killed_pump():
    with seeker() as program:
        begin(program)
        wanted = program.emit(2)
        ichno("add-context", "-k", "-t", "tid")
        pump = status()["pump_pid"]
        os.kill(pump, signal.SIGKILL)
        wait_until(lambda: has_ended(pump))
        program.emit(2)
        assert "restarted ichno-kernel" in ichno("status").stderr
        wanted += program.emit(2)
        assert seeks(end()) == wanted


@as_root
def test_a_source_that_cannot_be_opened_changes_nothing(runtime):
    with seeker() as program:
        begin(program)
        before = (runtime / "sessions/trace/config").read_bytes()
        refused(["enable-event", "-k", "sched_switch,sched_swich"], 1, "sched_swich")
        refused(["enable-event", "-k", "-F", "1000", "no-such-event"], 2, "no-such-event")
        absent = ["enable-event", "-k", f"--userspace-probe={build('seeker.c')}:mian"]
        refused(absent, 1, "mian")
        assert (runtime / "sessions/trace/config").read_bytes() == before
        wanted = program.emit(2)
        ichno("save", "trace")
        assert seeks(end()) == wanted
        saved = Path(".ichno/sessions/trace.lttng")
        saved.write_text(saved.read_text().replace(">lseek<", ">lseak<"))
        refused(["load", "trace", f"--override-url=file://{os.getcwd()}/elsewhere"], 1, "lseak")
    assert not Path("elsewhere").exists() and not list(runtime.glob("sessions/[!.]*"))


@as_root
def test_the_kernel_domain_is_saved_in_lttngs_schema():
    program = build("seeker.c")
    for command in ["create trace -o trace", f"track -k -p {os.getpid()}", "enable-event a",
                    "enable-channel -k --overwrite --buffers-global --output=splice channel0",
                    "enable-event -k sched_* -x sched_stat* -f prio>0", "enable-event -k -a",
                    "enable-event -k --syscall openat", "disable-event -k openat",
                    f"enable-event -k --userspace-probe={program}:main first",
                    "enable-event -k -F 99 cpu-clock",
                    "add-context -k -t tid,uid,callstack-kernel,perf:thread:page-fault"]:
        ichno(*command.split())
    before = status()
    assert [rule["type"] for rule in before["channels"][1]["rules"]] == [
        "tracepoint", "tracepoint", "syscall", "syscall", "probe", "sample"]
    ichno("save")
    ichno("load", "--force", "trace")
    assert status("trace") == before
    run("xmllint", "--noout", "--schema", "/usr/share/xml/lttng/session.xsd",
        ".ichno/sessions/trace.lttng")


@pytest.mark.parametrize("command, cause", [
    ("enable-event -k -u a", "only one"), ("enable-event -k --syscall --probe=f a", "only one"),
    ("enable-event -k a --loglevel=ERR", "log level"), ("enable-event -k --probe=f a,b", "list"),
    ("enable-event -k --probe=f -a", "not both"), ("enable-event -k --probe=f a*", "star"),
    ("enable-channel -k a --buffers-pid", "global"),
    ("enable-channel -k a --clock=cycles", "clock"),
    ("enable-channel -k a --blocking-timeout=inf", "block"), ("add-context -k -t ip", "'ip'"),
    ("add-context -t tid", "'tid'"), ("track -k --uid=0", "--pid"),
    ("add-map-channel --type=kernel --buffer-ownership=process", "{pid}")])
def test_what_the_kernel_domain_lacks_is_refused(command, cause):
    ichno("create")
    refused(command.split(), 2, cause)
    assert status()["channels"] == []


@scenario("""
ichno create trace -o trace
ichno enable-event -k --syscall lseek --filter 'fd == 999'
ichno enable-event -k sched_switch,lttng_statedump_*
ichno add-context -k -t procname
ichno start
seeker 4
ichno destroy
ichno record -o all --syscall lseek -a 2>said &
until grep -q Ctrl-C said; do sleep 0.1; done
seeker 3
kill $!
wait $!
""", seeker="seeker.c")
def test_a_session_and_record_all_cover_the_machine(outcome):
    trace = Trace(outcome.path / "trace")
    assert seeks(trace) == [0, 1, 2, 3] and '"seeker"' in trace.named(ENTRY)[0].context_text
    assert any('next_comm = "swapper' in event.text for event in trace.named("sched_switch"))
    assert any(event.fields["tid"] == 1 for event in trace.named("lttng_statedump_process_state"))
    assert seeks(Trace(outcome.path / "all")) == [0, 1, 2]
