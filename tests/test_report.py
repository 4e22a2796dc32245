"""ichno report, on programs and traces whose truth is known."""

import json
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import (ICHNO, PLAIN_BUILD, ROOT, SANITIZE, Trace, as_root, assert_refused, build,
                     in_namespace, record, run)
from lttng_daemon import WITH_DAEMON
from made_traces import make_trace
from recorders import undrained

MS = 1_000_000
GRIND = "void mill::grind<long>(long)"


class Report:
    def __init__(self, *words, done=None):
        done = done or run(ICHNO, "report", "--json", *words)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.summary = lines[0]
        self.spans, self.events, self.functions, self.profiles = (
            {line["name"]: line for line in lines if line["type"] == kind}
            for kind in ("span", "event", "function", "profile"))
        self.notes = "\n".join(line["text"] for line in lines if line["type"] == "note")

    def slowest(self, name):
        return self.spans[name]["slowest"][0]

    def pairing(self, name):
        return tuple(self.spans[name][key] for key in ("count", "unpaired_begins", "unpaired_ends"))

    def durations(self, name, key="id"):
        return {slow["fields"][key]: slow["duration_ns"] for slow in self.spans[name]["slowest"]}


def text(*words):
    return run(ICHNO, "report", *words).stdout


def record_with(*words):
    run(ICHNO, "record", "-o", "trace", *words)


def hot(*flags):
    return build("hot.cpp", "-fno-omit-frame-pointer", "-Wl,--build-id", *flags, compiler="g++",
                 plain=True)


def division(slow):
    return tuple(slow[f"{part}_ns"] for part in ("running", "waiting", "blocked", "unknown"))


def switch(ns, out, into, state=0):
    return ns, out, "sched_switch", dict(prev_comm=f"t{out}", prev_tid=out, prev_state=state,
                                         next_comm=f"t{into}", next_tid=into)


def test_counts_and_durations_agree_with_babeltrace():
    trace = record(PLAIN_BUILD / "examples/server", 6000, options=["--blocking"])
    report = Report("trace")
    assert {name: event["count"] for name, event in report.events.items()} == Counter(
        event.name for event in trace.events)
    assert (report.summary["events"], report.summary["threads"]) == (len(trace.events), 5)
    assert report.summary["rate"] == pytest.approx(
        len(trace.events) * 1e9 / (trace.events[-1].ns - trace.events[0].ns), rel=1e-4)

    begins = {event.fields["id"]: event for event in trace.named("server:request_begin")}
    took = {event.fields["id"]: event.ns - begins[event.fields["id"]].ns
            for event in trace.named("server:request_end")}
    ordered, span = sorted(took.values()), report.spans["server:request"]
    assert (span["count"], span["total_ns"], span["min_ns"], span["max_ns"]) == (
        6000, sum(ordered), ordered[0], ordered[-1])
    for key, rank in ("p50_ns", 3000), ("p90_ns", 5400), ("p99_ns", 5940), ("p999_ns", 5994):
        assert span[key] == pytest.approx(ordered[rank - 1], rel=0.01)
    assert sum(bar["count"] for bar in span["histogram"]) == 6000
    for bar in span["histogram"]:
        assert bar["count"] == sum(bar["low_ns"] <= ns <= bar["high_ns"] for ns in ordered)
    assert [slow["duration_ns"] for slow in span["slowest"]] == ordered[:-6:-1]
    for slow in span["slowest"]:
        begin = begins[slow["fields"]["id"]]
        assert (slow["time_ns"], slow["tid"], slow["thread"]) == (
            begin.ns, begin.context["vtid"], "worker")
        assert slow["fields"]["path"] in begin.text and slow["running_ns"] is None
    assert "-k sched_switch" in report.notes
    assert re.match(r"server:request takes .* The slowest of 6,000 took [\d.]+ m?s\.\n",
                    text("trace"))


def test_spans_nest_cross_threads_and_stay_in_their_process():
    record(build("timed.c"), "shapes")
    report = Report("trace")
    assert list(report.durations("test:nest", "depth")) == [0, 1, 2, 3]
    assert list(report.durations("test:job")) == [1, 2, 3]
    assert report.slowest("test:job")["tid"] != report.slowest("test:job")["end_tid"]
    forked = report.slowest("test:forked")
    assert forked["tid"] == forked["end_tid"] and report.pairing("test:forked") == (1, 0, 1)
    assert report.pairing("test:stray") == (0, 2, 1)
    shown = text("trace")
    assert "test:stray has 2 begins without an end and 1 end without a begin" in shown
    assert re.search(r"timed\[\d+\] -> finisher\[\d+\]  id=2 label=\"second\"", shown)
    assert "\033" not in shown and "�" not in shown and "[2J\\n" in shown
    assert report.slowest("test:job")["fields"]["label"] == '\033[2J\n"�</script>'


def test_threads_whose_ids_share_their_low_bits_stay_apart():
    tids = [7, 7 + 256, 7 + 65536]
    make_trace([(10 * n, tid, "a_begin", {}) for n, tid in enumerate(tids)] +
               [(100, tid, "a_end", {}) for tid in tids])
    report = Report("trace")
    assert report.summary["threads"] == 3
    assert {slow["tid"]: slow["duration_ns"] for slow in report.spans["a"]["slowest"]} == dict(
        zip(tids, [100, 90, 80]))


def test_selection_takes_a_span_by_either_event():
    trace = record(build("timed.c"), "shapes")
    assert list(Report("trace", "-e", "test:nest").spans) == ["test:nest"]
    report = Report("trace", "--filter", 'label == "second"')
    assert list(report.durations("test:job")) == [2] and report.pairing("test:job") == (1, 0, 0)
    assert report.summary["events"] == 1
    report = Report("trace", f"--begin=@{trace.named('test:nest_begin')[2].ns}")
    assert report.pairing("test:nest") == (2, 0, 2)
    assert report.slowest("test:nest")["thread"] == "timed"
    assert len(Report("trace", "--slowest=2").spans["test:nest"]["slowest"]) == 2
    assert re.search(r"and \d+ more; --top", text("trace", "--top=2", "--slowest=0"))


def test_fields_decide_before_nesting_does():
    report = Report(make_trace([
        (0, 1, "io_begin", dict(id=1, result=0)), (10, 1, "io_begin", dict(id=2, result=0)),
        (30, 1, "io_end", dict(id=1, result=0)), (40, 1, "io_end", dict(id=9, result=0)),
        (70, 1, "io_end", dict(id=2, result=-5)),
        (100, 1, "f_entry", dict(n=1)), (101, 2, "f_entry", dict(n=2)),
        (110, 1, "f_entry", dict(n=3)), (115, 1, "f_exit", dict(n=1)),
        (121, 2, "f_exit", dict(n=0)), (150, 1, "f_exit", dict(n=0)),
        (160, 1, "sched_process_exit", {}), (170, 1, "lttng_statedump_end", {})]))
    assert report.durations("io") == {1: 30, 2: 60} and report.pairing("io") == (2, 0, 1)
    assert report.slowest("io")["end_fields"] == dict(id=2, result=-5)
    assert report.durations("f", "n") == {1: 50, 2: 20, 3: 5}
    assert set(report.spans) == {"io", "f"}


def test_many_spans_in_flight_end_in_any_order():
    order = random.Random(1).sample(range(5000), 5000)
    make_trace([(n, 1, "ask", dict(url=f"/{n}")) for n in range(5000)] +
               [(9000 + at, 2 + n % 7, "answer", dict(size=1, url=f"/{n}"))
                for at, n in enumerate(order)])
    report = Report("trace", "--span", "ask, answer, url")
    took = {f"/{n}": 9000 + at - n for at, n in enumerate(order)}
    assert report.pairing("ask..answer") == (5000, 0, 0)
    assert report.durations("ask..answer", "url").items() <= took.items()
    assert report.spans["ask..answer"]["max_ns"] == max(took.values())
    assert Report("trace", "--span=ask,answer").pairing("ask..answer") == (0, 5000, 5000)


def test_time_divides_exactly():
    make_trace([
        switch(1, 0, 7), (100, 7, "outer_begin", {}), (110, 7, "inner_begin", {}),
        (120, 7, "syscall_entry_futex", {}), switch(130, 7, 8, state=1),
        (131, 7, "perf:switch", dict(out=1, preempted=0)),
        (630, 8, "sched_waking", dict(tid=7)), (635, 8, "sched_wakeup", dict(tid=7)),
        switch(700, 8, 7), (701, 7, "perf:switch", dict(out=0, preempted=0)),
        (710, 7, "syscall_exit_futex", {}), (720, 7, "inner_end", {}),
        switch(800, 7, 8, state=256), switch(840, 8, 7),
        (850, 7, "syscall_entry_read", {}), switch(860, 7, 0, state=2), switch(880, 0, 7),
        (890, 7, "syscall_exit_read", {}), (900, 7, "outer_end", {}),
        (1000, 7, "gap_begin", {}), switch(1010, 7, 0, state=1), (1050, 7, "gap_end", {}),
        (1100, 9, "apart_begin", {}), (1110, 9, "apart_end", {})])
    report = Report("trace")
    assert division(report.slowest("inner")) == (40, 70, 500, 0)
    assert division(report.slowest("outer")) == (170, 110, 520, 0)
    assert report.slowest("outer")["syscalls"] == [dict(name="futex", ns=590, blocked_ns=500),
                                                   dict(name="read", ns=40, blocked_ns=20)]
    assert division(report.slowest("gap")) == (10, 0, 0, 40)
    assert division(report.slowest("apart")) == (None,) * 4 and "never name" in report.notes
    assert report.slowest("outer")["thread"] == "t7"
    assert division(Report("trace", "-e", "inner").slowest("inner")) == (40, 70, 500, 0)
    shown = text("trace")
    assert shown.startswith("outer took 800 ns, once.\n"
                            "It was blocked for 65% of that, mostly in futex.\n")
    assert "running 40 ns, waiting for a CPU 70 ns, blocked 500 ns in futex\n" in shown


@as_root
@pytest.mark.parametrize("switches", ["sched_switch,sched_waking", "perf:switch"])
def test_a_slow_span_shows_its_cause(switches):
    record_with("-k", switches, "--syscall", "ppoll", "--", build("timed.c", plain=True), "causes")
    report = Report("trace")
    sleep, spin, crowded, whole = (report.slowest(f"test:{name}")
                                   for name in ("sleep", "spin", "crowded", "whole"))
    assert sleep["blocked_ns"] > max(sleep["running_ns"], 30 * MS)
    assert sleep["syscalls"][0]["name"] == whole["syscalls"][0]["name"] == "ppoll"
    assert sleep["syscalls"][0]["blocked_ns"] > 30 * MS
    assert spin["running_ns"] > max(spin["blocked_ns"], 50 * MS)
    assert crowded["waiting_ns"] > max(crowded["blocked_ns"], 60 * MS)
    assert sum(division(whole)) == whole["duration_ns"]


@as_root
def test_system_calls_alone_say_where_the_time_went():
    record_with("--syscall", "ppoll", "--", build("timed.c", plain=True), "causes")
    sleep = Report("trace").slowest("test:sleep")
    assert sleep["running_ns"] is None and sleep["syscalls"][0]["ns"] >= 60 * MS
    assert "% of that in ppoll.\n" in text("trace", "-e", "test:sleep")


def assert_grinds(report):
    assert next(iter(report.functions)) == GRIND and report.functions[GRIND]["self"] > 0.6
    assert 0.6 < report.functions["main"]["total"] <= 1


@as_root
def test_samples_name_the_hot_function():
    record_with("-F", "999", "-g", "-e", "none", "--", hot())
    report = Report("trace")
    assert_grinds(report)
    turn = report.functions["mill::turn(int)"]
    assert turn["self"] < 0.2 and 0.6 < turn["total"] <= 1
    assert f" went to {GRIND}.\n" in text("trace")
    assert_grinds(Report("trace", "--begin=50ms"))


@as_root
def test_kernel_functions_are_named_only_in_the_same_boot():
    if not any(int(line.split()[0], 16) for line in open("/proc/kallsyms")):
        pytest.skip("/proc/kallsyms shows no addresses")
    record_with("-k", "sched_process_exit", "-g", "--", "true")
    assert "do_exit" in Report("trace").functions
    metadata = next(Path("trace/kernel").rglob("metadata"))
    metadata.write_text(re.sub(r'boot_id = ".', 'boot_id = "x', metadata.read_text()))
    report = Report("trace")
    assert {name for name, each in report.functions.items() if each["object"] == "kernel"} == {
        "[kernel]"}
    assert "this boot" in report.notes


@as_root
def test_perf_data_is_profiled_and_checked_by_build_id():
    shutil.copy(hot(), "hot")
    run("perf", "record", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock", "-F", "999",
        "-g", "-o", "perf.data", "./hot", env={**os.environ, "DEBUGINFOD_URLS": ""})
    assert_grinds(Report("perf.data"))
    shutil.copy(hot("-DROUNDS=7"), "hot")
    report = Report("perf.data")
    assert next(iter(report.functions)) == "[hot]" and "not the build" in report.notes


@pytest.mark.parametrize("flags", [(), ("-no-pie",)])
def test_call_stacks_are_named_by_the_very_build(flags):
    shutil.copy(hot(*flags), "hot")
    record_with("-g", "--", "./hot")
    report = Report("trace")
    assert_grinds(report)
    assert report.profiles["test:ground"]["samples"] == report.events["test:ground"]["count"]
    assert report.functions["mill::turn(int)"]["total"] == 1

    shutil.copy(hot(*flags, "-DROUNDS=7"), "hot")
    report = Report("trace")
    assert GRIND not in report.functions and report.functions["[hot]"]["self"] == 1
    assert f"not the build that was traced: {Path.cwd()}/hot." in report.notes
    os.remove("hot")
    os.mkfifo("hot")
    assert f"cannot be read and has no debug file: {Path.cwd()}/hot." in Report("trace").notes


@pytest.mark.parametrize("options", [("-g",), pytest.param(("-F", "999", "-g"), marks=as_root)])
def test_a_separate_debug_file_is_found_by_build_id(namespaces, options):
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("there is no /usr/lib/debug to mount over")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", hot()).stdout)[1]
    debug = Path(f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", hot(), debug)
    run("strip", "-o", "hot", hot())
    record_with(*options, "--", "./hot")
    assert GRIND not in Report("trace").functions
    script = "mount --bind debug /usr/lib/debug; ichno report --json trace"
    assert_grinds(Report(done=in_namespace(script)))
    os.remove("hot")
    assert_grinds(Report(done=in_namespace(script)))


def test_lttngs_events_pair_by_a_key(namespaces, tmp_path):
    run(ROOT / "scripts/apart", *WITH_DAEMON, "sh", "-ec", """
        lttng() { command lttng --no-sessiond --group=ichno-test "$@"; }
        lttng create paired --output=trace
        lttng enable-event -u 'bench:*'
        lttng add-context -u -t vtid -t procname
        lttng start
        "$0" ints 0 60
        "$0" text 0 40
        lttng destroy""", PLAIN_BUILD / "bench/workload-lttng",
        env={**os.environ, "LTTNG_HOME": str(tmp_path), "LTTNG_UST_REGISTER_TIMEOUT": "-1"})
    trace = Trace("trace")
    begins = {event.fields["a"]: event.ns for event in trace.named("bench:ints")}
    took = {event.fields["a"]: event.ns - begins[event.fields["a"]]
            for event in trace.named("bench:text")}
    report = Report("trace", "--span=bench:ints,bench:text,a", "--slowest=100")
    assert report.pairing("bench:ints..bench:text") == (40, 20, 0)
    assert report.durations("bench:ints..bench:text", "a") == took
    assert report.slowest("bench:ints..bench:text")["thread"].startswith("workload")


def test_losses_are_counted():
    trace = record(*undrained(build("timed.c"), "many", 50_000), options=["--buffer-size=16k"])
    report = Report("trace")
    assert trace.lost and report.summary["lost"] == trace.lost
    assert f"; {trace.lost:,} lost (" in text("trace") and "Events were lost" in report.notes


def test_a_damaged_trace_gives_its_report_and_then_the_damage():
    make_trace([(n, 1, f"job_{'end' if n % 2 else 'begin'}", dict(id=n // 2)) for n in range(20)])
    os.truncate("trace/stream", 32 * 11 + 5)
    done = run(ICHNO, "report", "--json", "trace", check=False)
    assert done.returncode == 1 and "trace/stream" in done.stderr
    assert Report(done=done).pairing("job") == (5, 1, 0)


def test_bounds_hold_and_are_told():
    make_trace([(n, n + 1, f"job{n % 1100}_begin", dict(id=n)) for n in range(120_000)], "spans")
    make_trace([(n, dict(tid=1, procname=f"t{n}", callstack_user=[1] * 500), "deep", {})
                for n in range(1000)], "stacks")
    done = run("/usr/bin/time", "-f", "%M", ICHNO, "report", "--json", "spans", "stacks")
    report = Report(done=done)
    for words in ("100000 spans were open", "first 1000 names", "Threads past", "different stacks"):
        assert words in report.notes
    assert report.spans["job0"]["unpaired_begins"] == 110
    assert report.functions["[unknown]"]["self_samples"] == 1000
    assert SANITIZE or int(done.stderr) < 256 * 1024


def test_bad_options_are_refused():
    make_trace([(1, 1, "a", dict(id=1)), (2, 1, "b", {})])
    for words, status, cause in (
            (["--span=a"], 2, "BEGIN,END"), (["--span=a,b,c,d"], 2, "a,b,c,d"),
            (["--span=a,a"], 2, "different"), (["--span=a,b", "--span=b,c"], 2, "two --span"),
            (["--span=a,c"], 1, "no event called 'c'"), (["--span=a,b,id"], 1, "b has no"),
            (["--slowest=101"], 2, "100"), (["--top=0"], 2, "--top"), (["nowhere"], 1, "nowhere")):
        assert_refused(run(ICHNO, "report", "trace", *words, check=False), status, cause)
    assert_refused(run(ICHNO, "report", check=False), 2, "directory")


@as_root
@pytest.mark.parametrize("context, noted", [("none", True), ("tid", False)])
def test_samples_without_a_thread_are_explained(context, noted):
    record_with("--sample", "page-faults", "-t", context, "true")
    assert ("add-context -k -t tid" in run(ICHNO, "report", "--json", "trace").stdout) == noted
