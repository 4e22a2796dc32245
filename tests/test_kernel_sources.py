"""The kernel's tracepoints, system calls, samples and counters: see programs/caller.c.

On this machine each test traces only what it starts. The machine-wide ones run in the guest.
"""

import json
import os
import re
import shutil
import signal
import tempfile
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from faults import PUMP, Fault, on_x86_64
from guest import scenario
from harness import (ICHNO, PLAIN_BUILD, Trace, as_root, assert_refused, build, finish, meet,
                     record, release, run, start, wait_until)
from sessions import end, ichno, status

ENTRY, EXIT = "syscall_entry_lseek", "syscall_exit_lseek"
KERNEL = tuple(int(part) for part in re.findall(r"\d+", os.uname().release)[:2])
NOBODY = 65534

inherits_counters = pytest.mark.skipif(KERNEL < (6, 12), reason="it takes Linux 6.12")


def caller():
    """Never sanitized, since that adds threads, calls and page faults."""
    return build("caller.c", "-O0", "-no-pie", plain=True)


def marks(trace):
    return [event for event in trace.named(ENTRY) if event.fields["fd"] == 1000]


def offsets(events):
    return [event.fields["offset"] for event in events]


def text(event, name):
    return re.search(rf'\b{name} = "(.*?)"', f"{event.context_text} {event.text}")[1]


def sleeps(process):
    return ") S " in Path(f"/proc/{process.pid}/stat").read_text()


@contextmanager
def attached(words, *rules, contexts=None, channel=()):
    """A caller that has met the test, and a started session for it alone."""
    with start(caller(), *words) as process:
        try:
            meet(process)
            wait_until(lambda: sleeps(process))
            ichno("create", "trace", "-o", "trace")
            ichno("track", "-k", f"--pid={process.pid}")
            ichno("enable-channel", "-k", *channel, "channel0")
            if contexts:
                ichno("add-context", "-k", "-t", contexts)
            for rule in rules:
                ichno("enable-event", "-k", "-c", "channel0", *rule)
            process.notes = ichno("start").stderr
            yield process
        finally:
            process.kill()


@as_root
def test_a_system_call_comes_between_two_events_100000_times():
    trace = record(caller(), "ordered", 100_000, options=["-k", ENTRY, "--buffer-size", "64M"])
    seen = [(event.name, event.fields.get("n", event.fields.get("offset")))
            for event in trace.events if event.name == "test:n" or event.fields["fd"] == 1000]
    assert seen == [(name, n) for n in range(100_001) for name in ("test:n", ENTRY)][:-1]


@as_root
@pytest.mark.parametrize("calls", ["lseek,kill,openat,fstat", "*"])
def test_arguments_have_their_names_and_types(calls):
    events = record(caller(), "typed", options=["--syscall", calls]).events
    first = next(i for i, event in enumerate(events) if event.fields.get("fd") == 1000)
    seen = [f"{event.name} {event.text}" for event in events[first:first + 8]]
    # Only newer kernels record what a path points to.
    path = '"/no/such/file"' if 'filename = "' in seen[4] else re.search(r"0x\w+", seen[4])[0]
    assert seen == [
        "syscall_entry_lseek fd = 1000, offset = -5, whence = 2", "syscall_exit_lseek ret = -9",
        "syscall_entry_kill pid = 2147483632, sig = -7", "syscall_exit_kill ret = -3",
        f"syscall_entry_openat dfd = -100, filename = {path}, flags = 0, mode = 420",
        "syscall_exit_openat ret = -2",
        "syscall_entry_newfstat fd = 1001, statbuf = 0x1234", "syscall_exit_newfstat ret = -9"]
    assert KERNEL < (6, 19) or path == '"/no/such/file"'
    if calls == "*" and KERNEL >= (6, 7):
        assert events[first + 8].name == "syscall_entry_futex_wake"


@as_root
def test_overlapping_patterns_give_each_call_once():
    options = ["--syscall", "*e*", "--syscall", "lseek", "-k", "syscalls:sys_exit_kill",
               "-x", "openat"]
    names = [event.name for event in record(caller(), "typed", options=options).events]
    assert names[names.index("syscall_exit_kill") - 2:][:5] == [
        ENTRY, EXIT, "syscall_exit_kill", "syscall_entry_newfstat", "syscall_exit_newfstat"]


@as_root
@pytest.mark.parametrize("pattern", ["*e*", "*t"])
def test_a_wide_pattern_gives_just_the_calls_that_it_matches(pattern):
    def calls(*options):
        trace = record("ls", "-l", caller(), options=["--force", "--syscall", *options])
        return [event.name for event in trace.events]

    assert calls(pattern) == [name for name in calls("*")
                              if fnmatchcase(name.split("_", 2)[2], pattern)] != []


@pytest.fixture
def narrow():
    """A 32-bit x86 program. It reads a byte and exits, by the 64-bit numbers of close and write."""
    Path("narrow.s").write_text("""
        .globl _start
        _start: mov $3, %eax; mov $0, %ebx; mov %esp, %ecx; mov $1, %edx; int $0x80
                mov $1, %eax; int $0x80
        """)
    if run("sh", "-c", "cc -m32 -static -nostdlib narrow.s -o narrow && ./narrow",
           check=False).returncode:
        pytest.skip("this machine does not run 32-bit x86 programs")
    return "./narrow"


@as_root
def test_a_32_bit_programs_calls_are_not_taken_for_others(narrow):
    options = ["--syscall", "*", "-t", "procname"]
    trace = record("sh", "-c", f"{narrow}; echo", options=options)
    assert {text(event, "procname") for event in trace.events} == {"sh"}
    with start(narrow) as process:
        wait_until(lambda: sleeps(process))
        ichno("create", "later", "-o", "later")
        ichno("track", "-k", f"--pid={process.pid}")
        ichno("enable-event", "-k", "--syscall", "*")
        ichno("enable-event", "-k", "sched_process_exit")
        ichno("start")
    assert [event.name for event in end("later").events] == ["sched_process_exit"]


@as_root
def test_a_command_is_traced_from_its_exec_with_its_descendants():
    trace = record(caller(), "family", options=[
        "-k", "sched:sched_process_exec,sched_process_f*rk,sched_wakeup_new", "--syscall", "lseek",
        "-t", "pid,ppid,vpid,procname,uid"])
    pid, child = map(int, trace.stdout.split())
    assert (trace.events[0].name, trace.events[0].fields["tid"]) == ("sched_process_exec", pid)
    thread, forked = (event.fields["child_tid"] for event in trace.named("sched_process_fork"))
    assert [event.fields["tid"] for event in trace.named("sched_wakeup_new")] == [thread, forked]
    assert [(event.context["pid"], event.context["vpid"], event.context["tid"],
             text(event, "procname")) for event in marks(trace)] == [
        (pid, pid, pid, "caller"), (pid, pid, pid, "head"), (pid, pid, thread, "head"),
        (pid, pid, thread, "worker"), (child, child, child, "head")]
    assert (marks(trace)[-1].context["ppid"], marks(trace)[-1].context["uid"]) == (pid, 0)


@as_root
def test_switches_show_when_a_task_blocks_and_when_it_runs_again():
    trace = record(caller(), "naps", 5, options=["-k", "sched_switch", "--syscall", "*nanosleep"])
    letters = {"syscall_entry_clock_nanosleep": "(", "syscall_exit_clock_nanosleep": ")"}
    story = ""
    for event in trace.events:
        if event.name == "perf:switch":
            out = "p" if "preempted = 1" in event.text else "b"
            story += "i" if "out = 0" in event.text else out
        story += letters.get(event.name, "")
    # On a busy machine, a nap can be over before it has begun.
    assert re.fullmatch(r"([pb]i)*(\(([pb]i)*\)([pb]i)*){5}", story) and "bi" in story
    assert len(trace.named("sched_switch")) == story.count("i")


@as_root
def test_the_state_dump_lists_the_scopes_threads():
    with attached(["flood", 0], ["lttng_statedump_*"]) as process:
        first, *threads, last = end().events
    assert (first.name, last.name) == ("lttng_statedump_start", "lttng_statedump_end")
    assert [(event.fields["tid"], event.fields["pid"], event.fields["ppid"], text(event, "name"),
             event.fields["type"], event.fields["status"]) for event in threads] == [
        (process.pid, process.pid, os.getpid(), "caller", 0, 5)]


@as_root
def test_no_thread_is_missed_or_doubled_while_more_are_made():
    for attempt in range(10):
        with attached(["churn"], ["--syscall", "lseek,fsync,ftruncate,flock"]) as process:
            release(process)
            count = int(finish(process).stdout)
        recorded = sorted(offsets(marks(end())))
        assert len(set(recorded)) == len(recorded)
        # ichno may lose the race, if it says so.
        if "some may be missed" not in process.notes:
            break
        shutil.rmtree("trace")
    assert count >= 6 and (process.notes, recorded) == ("", list(range(count)))


@as_root
@on_x86_64
@pytest.mark.once
def test_the_child_of_a_fork_that_is_under_way_is_not_missed():
    with start(caller(), "slow-fork") as process:
        try:
            meet(process)
            ichno("create", "trace", "-o", "trace")
            ichno("track", "-k", f"--pid={process.pid}")
            ichno("enable-event", "-k", "--syscall", "lseek")
            fault = Fault(PUMP, "hold", "kernel.awaiting_fork")
            starter = start(ICHNO, "start", env=fault.armed_environment())
            wait_until(lambda: fault.holds or starter.poll() is not None)
            release(process)
            assert process.stdout.readline() == "forked\n"
            fault.release()
            assert finish(starter).returncode == 0
            release(process)
            assert finish(process).returncode == 0
        finally:
            process.kill()
    assert offsets(marks(end())) == [7]


@as_root
def test_a_new_rule_covers_the_children_born_since_the_start():
    with attached(["parent"], ["--syscall", "lseek"]) as process:
        release(process)
        meet(process)
        ichno("enable-event", "-k", "-c", "channel0", "--syscall", "fsync")
        release(process)
        assert finish(process).returncode == 0
    assert [event.name for event in end().events] == [
        ENTRY, EXIT, ENTRY, EXIT, "syscall_entry_fsync", "syscall_exit_fsync"]


def flood_unread(count, *rule, contexts=None):
    """Nothing reads the kernel's small ring while the calls are made, and no event follows them."""
    with attached(["flood", count], rule, contexts=contexts,
                  channel=["--subbuf-size=64k", "--num-subbuf=4"]) as process:
        pump = status()["pump_pid"]
        os.kill(pump, signal.SIGSTOP)
        release(process)
        meet(process)
        os.kill(pump, signal.SIGCONT)
        return end()


@as_root
@pytest.mark.parametrize("contexts", [None, pytest.param("perf:thread:faults",
                                                         marks=inherits_counters)])
def test_losses_at_the_very_end_are_counted(contexts):
    trace = flood_unread(20_000, "--syscall", "lseek", contexts=contexts)
    # With counters, each switch is a record too.
    assert trace.lost and 0 <= len(trace.events) + trace.lost - 40_000 <= (1000 if contexts else 0)


@as_root
def test_calls_that_a_wide_pattern_leaves_out_take_no_room():
    trace = flood_unread(20_000, "--syscall", "*r*")
    assert trace.lost == 0 and len(trace.named("syscall_entry_write")) == 1


@as_root
def test_a_filter_drops_events_before_they_take_room():
    trace = flood_unread(50_000, EXIT, "--filter", "ret >= 0 && ret % 2000 == 0")
    assert (trace.lost, [event.fields["ret"] for event in trace.events]) == (
        0, list(range(0, 50_000, 2000)))


@as_root
@pytest.mark.parametrize("results, kept, names, chosen, prio", [
    ("ret < 0 || 6 <= ret", [-22, 6, 7], 'newcomm == "ant*"', ["ant", "anteater"], "prio == {}"),
    ("ret & 2 && !(ret == -22)", [2, 3, 6, 7], 'newcomm != "a*" && newcomm != "7*"',
     ["bee", "!bee"], "!(prio > {})"),
    ("!(ret > 1 && ret % 2 == 0) && ret", [-22, 1, 3, 5, 7],
     'newcomm == "a?t" || newcomm == "!bee"', [r"a\?t", "!bee"], "prio != {} + 1"),
    ("ret < 0xffffffffffffffff && ret & 6 == 0", [0, 1], 'newcomm == "*e"', ["bee", "!bee"],
     "prio != 0x100000000 + {}"),
])
def test_a_filter_means_the_same_in_the_kernel(results, kept, names, chosen, prio):
    trace = record(caller(), "varied", options=[
        "-k", EXIT, "--filter", results,
        "-k", "task_rename", "--filter", f'({names}) && newcomm != "caller"',
        "-k", "sched_process_exit", "--filter", prio.format(20 + min(os.nice(0) + 3, 19))])
    assert [event.fields["ret"] for event in trace.named(EXIT)][-len(kept):] == kept
    assert [text(event, "newcomm") for event in trace.named("task_rename")] == chosen
    assert len(trace.named("sched_process_exit")) == 1


@as_root
def test_counting_needs_no_room():
    output = ichno("count", "--json", "-k", ENTRY, "--", caller(), "flood", 300_000).stdout
    baseline = ichno("count", "--json", "-k", ENTRY, "--", caller(), "flood", 1).stdout
    many, one = (json.loads(lines.splitlines()[-1])["value"] for lines in (output, baseline))
    assert many - one == 299_999


@as_root
@inherits_counters
def test_counters_follow_a_thread_from_cpu_to_cpu():
    trace = record(caller(), "faults", 100, options=[
        "--syscall", "lseek", "-t", "perf:thread:page-fault,perf:cpu:page-fault"])
    _, one, two, three = (event.context["perf_thread_page_fault"] for event in marks(trace))
    assert (two - one, three - two) == (100, 100)
    assert 50 <= marks(trace)[-1].context["perf_cpu_page_fault"] <= three


def symbol(name):
    table = run("nm", "-S", caller()).stdout
    address, size = re.search(rf"(\w+) (\w+) [Tt] {name}\n", table).groups()
    return range(int(address, 16), int(address, 16) + int(size, 16))


def addresses(event, name):
    listed = re.search(rf"\b{name} = \[(.*?) \](?! =)", event.context_text)[1]
    return [int(word, 16) for word in re.findall(r"0x\w+", listed)]


@as_root
def test_samples_of_a_running_process_can_be_symbolised():
    with attached(["spin-later", 100], ["-F", "2000", "cpu-clock"],
                  contexts="callstack-user") as process:
        release(process)
        assert finish(process).returncode == 0
    trace = end()
    burn, spin = symbol("burn"), symbol("spin")
    stacks = [addresses(event, "callstack_user") for event in trace.named("perf:sample")]
    assert sum(len(stack) > 1 and stack[0] in burn and stack[1] in spin for stack in stacks) > 20
    assert {event.fields["period"] for event in trace.named("perf:sample")} == {500_000}
    assert text(trace.named("perf:comm")[0], "comm") == "caller"
    mapping, = (event for event in trace.named("perf:mmap2") if str(caller()) in event.text)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", caller()).stdout)[1]
    assert text(mapping, "build_id") == build_id and mapping.ns <= trace.named("perf:sample")[0].ns
    assert 0 <= burn[0] - int(re.search(r"addr = (\w+)", mapping.text)[1], 0) < 0x2000
    assert trace.named("perf:exit")[-1].fields["tid"] == process.pid


@as_root
@pytest.mark.parametrize("name", ["task-clock:u", "PERF_COUNT_SW_TASK_CLOCK", "cycles"])
def test_an_event_to_sample_has_perfs_name_or_libpfms(name):
    trace = record(caller(), "spin", 30, options=["--sample", name])
    fell_back = "the samples are of cpu-clock" in trace.stderr
    has_cycles = any(Path("/sys/devices").glob("*/events/*cycles"))
    assert fell_back == (name == "cycles" and not has_cycles)
    assert {text(event, "event") for event in trace.named("perf:sample")} == {
        "cpu-clock" if fell_back else name}


@as_root
@pytest.mark.parametrize("options, code, words", [
    (["-k", "sched_swich"], 1, "did you mean sched_switch?"),
    (["-k", "shed:sched_switch"], 1, "did you mean sched:sched_switch?"),
    (["-k", "softirq_entry"], 1, "did you mean irq_softirq_entry?"),
    (["-k", "openat"], 1, "use --syscall"),
    (["-k", "zzz*"], 1, "matches 'zzz*'; see 'ichno list -k'"),
    (["--syscall", "opnat"], 1, "did you mean openat?"),
    (["--sample", "cpu-clok"], 2, "did you mean cpu-clock?"),
    (["-F", "900000"], 1, "kernel.perf_event_max_sample_rate"),
])
def test_what_the_kernel_lacks_is_refused_with_a_way_out(options, code, words):
    assert_refused(ichno("record", *options, "true", check=False), code, words)


@as_root
def test_list_shows_tracepoints_and_system_calls_and_mounts_nothing():
    mounts = Path("/proc/self/mounts").read_text().count("tracefs")
    lines = [line.split() for line in ichno("list", "-k").stdout.splitlines()]
    assert ["irq_softirq_entry", "irq:softirq_entry"] in lines
    assert "openat" in ichno("list", "-k", "--syscall").stdout.split()
    assert "    prev_tid: i32\n" in ichno("list", "-k", "-f").stdout
    events = {event["name"]: event for event in map(
        json.loads, ichno("list", "-k", "--syscall", "--json").stdout.splitlines())}
    assert events[ENTRY]["syscall"] == "lseek"
    assert [(field["name"], field["type"]) for field in events[ENTRY]["fields"]] == [
        ("fd", "u32"), ("offset", "i64"), ("whence", "u32")]
    assert Path("/proc/self/mounts").read_text().count("tracefs") == mounts


@pytest.fixture
def nobody(runtime):
    """Runs a copy of ichno without privilege, in a directory that has a copy of the caller."""
    if os.geteuid() != 0 or Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("it takes root to become another user, and perf_event_paranoid at 2")
    with tempfile.TemporaryDirectory() as home:
        for path in ICHNO, caller(), *PLAIN_BUILD.glob("prefix/lib/libichno.so.?"):
            shutil.copy(path, home)
        for path in home, runtime:
            os.chown(path, NOBODY, NOBODY)
        os.symlink(Path(home, "trace"), "trace")
        yield lambda *words: run(
            "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "./ichno",
            *words, cwd=home, check=False, env={**os.environ, "LD_LIBRARY_PATH": home})


def test_an_ordinary_user_gets_samples_of_user_mode_and_switches(nobody):
    done = nobody("record", "-o", "trace", "-F", 2000, "-g", "-k", "perf:switch", "--",
                  "sh", "-c", "./caller spin 50; ./caller naps 3")
    assert done.returncode == 0 and "time in the kernel is not sampled" in done.stderr
    trace = Trace("trace/")
    assert len(trace.named("perf:sample")) > 10 and len(trace.named("perf:switch")) >= 2
    assert not any(addresses(event, "callstack_kernel") for event in trace.named("perf:sample"))


@pytest.mark.parametrize("words, remedy", [
    (["record", "-o", "trace", "-k", "sched_switch", "true"], "kernel.perf_event_paranoid"),
    (["list", "-k"], "run as root"),
    (["record", "-o", "trace", "--sample", "cs", "true"], "is 2; run as root, or set it to 1"),
    (["record", "-o", "trace", "-F", 99, "-d", "1s", "-p", "PID"], "another user's"),
])
def test_an_ordinary_user_is_told_what_it_takes(nobody, words, remedy):
    with start("cat") as roots:
        assert_refused(nobody(*(roots.pid if word == "PID" else word for word in words)), 1, remedy)


@scenario("""
    ichno record -o wide --syscall '*' -k 'sched_switch,sched_waking' -- caller typed
    ichno record -o counters --syscall lseek -t perf:thread:faults -- true 2>refusal || true
    ichno create trace -o trace
    ichno enable-event -k --syscall 'lseek,recvfrom,poll'
    ichno enable-event -k 'lttng_statedump_*'
    ichno add-context -k -t pid,procname,perf:thread:page-fault
    ichno start
    ichno status --json >status
    caller faults 100
    ichno destroy
    """, caller=["caller.c", "-O0", "-no-pie"])
def test_an_older_kernel_and_the_whole_machine(outcome):
    assert offsets(marks(Trace(outcome.path / "wide"))) == [-5]
    assert "before Linux 6.12" in (outcome.path / "refusal").read_text()
    trace = Trace(outcome.path / "trace")
    _, one, two, three = (event.context["perf_thread_page_fault"] for event in marks(trace))
    assert (two - one, three - two) == (100, 100)
    assert {text(event, "procname") for event in marks(trace)} == {"caller"}
    threads = {text(event, "name"): event.fields
               for event in trace.named("lttng_statedump_process_state")}
    assert [(threads[name]["tid"], threads[name]["type"]) for name in ("init", "kthreadd")] == [
        (1, 0), (2, 1)]
    pump = json.loads((outcome.path / "status").read_text())["pump_pid"]
    assert not [event for event in trace.events
                if event.name.startswith("syscall_") and event.context["pid"] == pump]
