"""Triggers' conditions, actions and rate policies; and the process that runs them."""

import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, ICHNO, Trace, build, run, wait_until
from maps import increment
from recorders import SMALL, assert_last, kill_recorder, recorder_paused
from sessions import EACH, begin, begin_snapshots, emitter, end, ichno, refused, status
from triggers import NOTIFY, add, listed, on, wait_for_firings, watching


def counting_session():
    ichno("create", "s", "--no-output")
    ichno("add-map-channel", "--type=user", "m")
    ichno("start")


def counters():
    lines = map(json.loads, ichno("show-maps", "--json").stdout.splitlines())
    return {line["key"]: line["value"] for line in lines}


def settle():
    """A change returns once the trigger process has dealt with all that came before."""
    add("marker", *on("none:*"), NOTIFY)
    ichno("remove-trigger", "marker")


@pytest.mark.parametrize("rule, events", [
    ([], EACH),
    (["--type=user:tracepoint", "-n", "shop:*"], EACH[:2]),
    (["-t", "user", "-x", "db:*", "--exclude-name=shop:order"], ["shop:refund"]),
    (["--log-level=WARNING.."], ["shop:refund", "db:failure"]),
    (["-l", "info"], ["shop:order"]),
    (["--log-level=..", "-f", 'customer == "a*"'], ["shop:order"]),
])
def test_an_event_rule_selects_as_lttngs_does(rule, events):
    with emitter() as program, watching() as watcher:
        done = ichno("add-trigger", "--condition", "event-rule-matches", *rule, NOTIFY)
        assert done.stdout == "Added trigger `trigger0`.\n"
        program.each()
        assert ichno("remove-trigger", "trigger0").stdout == "Removed trigger `trigger0`.\n"
        assert [line["name"] for line in watcher.take(len(events))] == events
        assert watcher.end() == []


def test_a_span_fires_only_past_its_limit(commit):
    span = ["--condition=span-duration-gt", "--name=job:run", "--capture=ms"]
    add("slow", *span, "--threshold=20ms", "--filter=ms > 0", NOTIFY)
    add("never", *span, "--threshold=1h", NOTIFY)
    with watching() as watcher:
        run(build("triggered.c"), "spans", 30)
        settle()
        [found] = watcher.take(1)
        assert (found["trigger"], found["name"]) == ("slow", "job:run_end")
        assert found["captures"]["ms"] == 30 and found["captures"]["$ctx.duration"] > 29e6
        assert watcher.end() == []


def test_rate_policies_apply_to_an_action_or_to_the_list(commit):
    event = on("test:n", "--capture=n")
    add("every", *event, NOTIFY, "--rate-policy=every:4")
    add("once", *event, NOTIFY, "--rate-policy=once-after:3")
    add("period", *event, NOTIFY, "--rate-policy=once-per:1h")
    add("brief", *event, NOTIFY, "--rate-policy=once-per:1ns")
    add("list", *event, "--rate-policy=every:2", NOTIFY, "--rate-policy=once-after:5", NOTIFY,
        "--rate-policy=every:3")
    with emitter() as program, watching() as watcher:
        program.emit(12)
        found = watcher.take(20)
        settle()
        assert watcher.end() == []
    assert {name: [line["captures"]["n"] for line in found if line["trigger"] == name]
            for name in listed()} == {"every": [3, 7, 11], "once": [2], "period": [0],
                                      "brief": list(range(12)), "list": [5, 9, 11]}


def test_triggers_start_rotate_and_stop_a_session(commit):
    ichno("create", "trace", "-o", "trace")
    ichno("enable-event", "test:*")
    for n, action in enumerate(["start", "rotate", "stop"]):
        add(action, *on("db:query", f"--filter=n == {n}"), f"--action={action}-session", "trace",
            NOTIFY)
    with emitter() as program, watching() as watcher:
        emitted = []
        for n in range(3):
            emitted.append(program.emit(5))
            program.each(n)
            watcher.take(1)
        program.emit(5)
    assert not status()["active"]
    ichno("destroy")
    archives = sorted(Path("trace/archives").iterdir(), key=lambda path: path.name[-1])
    assert [Trace(path).numbered()[0] for path in archives] == emitted[1:]


def test_a_snapshot_goes_to_the_sessions_output_or_the_actions(commit):
    begin_snapshots(name="ring", output="ring")
    add("t", *on("db:query"), "--action=snapshot-session", "ring", "--action", "snapshot-session",
        "--path=other", "--name=small", "--max-size=4k", "ring")
    with emitter() as program:
        numbers = program.emit(1000)
        program.each()
        wait_for_firings("t", 1)
    [whole], [small] = Path("ring").glob("snapshot-1-*"), Path("other").glob("small-*")
    assert Trace(whole).numbered()[0] == numbers
    assert_last(Trace(small).numbered()[0], 1000, 50)
    assert len(Trace(small).events) < 200


def test_each_of_200_snapshots_holds_the_whole_ring_and_time_can_limit_them():
    begin_snapshots(*SMALL, name="ring", output="ring")
    add("all", *on("db:query"), "--action=snapshot-session", "ring")
    add("few", *on("db:query"), "--action=snapshot-session", "ring", "--path=few",
        "--rate-policy=once-per:1h")
    with emitter("taskset", "-c", "0", build("emitter.c")) as program:
        program.emit(5000)
        for _ in range(200):
            program.each()
        wait_for_firings("few", 200)
    snapshots = [*Path("ring").iterdir(), *Path("few").iterdir()]
    assert len(snapshots) == 201
    assert len({sum(path.stat().st_size for path in snapshot.rglob("channel0_*"))
                for snapshot in snapshots}) <= 2
    for snapshot in snapshots[::40]:
        assert_last(Trace(snapshot).numbered()[0], 5000, 3 * 4096 // 32 - 3)


def test_a_failed_action_is_shown_and_the_next_still_follows():
    begin()
    add("t", "--force", *on("db:query"), "--action=start-session", "gone",
        "--action=snapshot-session", "trace", NOTIFY)
    with emitter() as program:
        program.each()
        trigger = wait_for_firings("t", 1)
    assert [(action["done"], action["failed"]) for action in trigger["actions"]] == \
        [(0, 1), (0, 1), (1, 0)]
    assert "failure: snapshot-session trace: it writes a trace" in ichno("list-triggers").stdout


def test_increments_are_the_programs_or_with_a_rate_policy_the_runners(commit):
    counting_session()
    add("direct", *on("test:n"), *increment("{writer}/all"), *increment("sum", "--sum=n"))
    add("rated", *on("test:n"), *increment("{{{provider_name}}} {event_name}",
                                           "--rate-policy=every:10"))
    with emitter() as program:
        program.emit(100)
        wait_for_firings("rated", 100)
    assert counters() == {"0/all": 100, "sum": 4950, "{test} test:n": 10}
    assert listed()["direct"]["fired"] is None


def test_a_counter_fires_once_for_each_key_until_it_falls():
    counting_session()
    add("count", *on("*"), *increment("{event_name}"))
    counter = ["--condition=map-value-ge", "-s", "s", "-c", "m", "--threshold=3"]
    with emitter() as program, watching() as watcher:
        add("glob", *counter, "--key-glob=shop:*", NOTIFY)
        add("key", *counter, "--key=test:n", NOTIFY)
        for _ in range(3):
            program.each()
        assert sorted(watcher.captures()["key"] for _ in range(2)) == ["shop:order", "shop:refund"]
        kill_recorder(listed()["key"]["runner_pid"])
        program.each()
        for _ in range(2):
            settle()
            program.emit(3)
            assert watcher.captures() == {"session": "s", "channel": "m", "key": "test:n",
                                          "value": 3}
            ichno("clear")
        settle()
        assert watcher.end() == []


@pytest.mark.parametrize("high, low", [("--threshold-ratio=0.5", "--threshold-ratio=0.1"),
                                       ("-t8k", "--threshold-size=0")])
def test_buffer_usage_fires_at_each_crossing(high, low):
    begin(channel=SMALL)
    where = ["--session=trace", "--channel=channel0", "--domain=user"]
    with emitter() as program, watching() as watcher:
        add("high", "--condition=channel-buffer-usage-ge", *where, high, NOTIFY)
        add("low", "--condition=channel-buffer-usage-le", *where, low, NOTIFY)
        assert watcher.take(1)[0]["trigger"] == "low"
        for _ in range(2):
            with recorder_paused():
                program.emit(2000)
                [found] = watcher.take(1)
                assert (found["trigger"], found["name"]) == ("high", "channel-buffer-usage-ge")
                assert 8192 <= found["captures"]["bytes"] <= found["captures"]["capacity"] == 16384
                settle()
            assert watcher.take(1)[0]["trigger"] == "low"
            settle()  # the reading for "high" may have come before the fall
        assert watcher.end() == []


def test_the_consumed_size_counts_across_rotations_and_fires_once():
    begin()
    add("t", "--condition=session-consumed-size-ge", "-s", "trace", "-t", "400k", NOTIFY)
    with emitter() as program, watching() as watcher:
        for _ in range(2):
            program.emit(10_000)  # 16 bytes each
            ichno("rotate")
        settle()
        assert listed()["t"]["fired"] == 0
        program.emit(10_000)
        assert 400 << 10 <= watcher.captures()["bytes"] < 500_000
        ichno("rotate")
        program.emit(30_000)
        end()
        settle()
        assert watcher.end() == []


def test_no_rotation_is_missed_whoever_makes_it():
    begin("other")
    begin()
    add("begun", "--condition=session-rotation-starts", "--session=trace", NOTIFY)
    add("done", "--condition=session-rotation-finishes", "--session=trace", NOTIFY)
    with watching() as watcher:
        with recorder_paused(listed()["done"]["runner_pid"]):
            ichno("rotate", "other")
            ichno("rotate")
            ichno("enable-rotation", "--timer=5ms")
            wait_until(lambda: len(list(Path("trace/archives").iterdir())) > 5)
            ichno("destroy")
        archives = list(Path("trace/archives").absolute().iterdir())
        found = watcher.take(2 * len(archives))
    assert [(line["trigger"], line["captures"]["rotation"]) for line in found] == \
        [(name, n) for n in range(len(archives)) for name in ("begun", "done")]
    assert {line["captures"]["archive"] for line in found[1::2]} == set(map(str, archives))


def test_the_process_is_hidden_stays_through_changes_and_goes_with_the_last_trigger(runtime):
    add("a", *on("test:n"), NOTIFY)
    pid = listed()["a"]["runner_pid"]
    assert Path(f"/proc/{pid}/comm").read_text() == "ichno-triggers\n"
    add("b", *on("test:n"), NOTIFY)
    assert ichno("list", "--json").stdout == ""
    refused(["create", "ichno-triggers"], 2, "reserved")
    for command in "destroy", "stop", "save":
        refused([command, "ichno-triggers"], 1, "no session")
    ichno("destroy", "--all")
    refused(["remove-trigger", "a", "typo"], 1, "typo")
    ichno("remove-trigger", "a")
    assert [trigger["runner_pid"] for trigger in listed().values()] == [pid]
    with emitter() as program:
        assert program.ask("enabled")
        ichno("remove-trigger", "--all")
        assert not program.ask("enabled")
    wait_until(lambda: not list(runtime.glob("sessions/*")))
    assert listed() == {}


def test_a_removed_triggers_notices_are_still_served():
    add("t", *on("test:n", "--capture=n"), NOTIFY)
    with emitter() as program, watching() as watcher:
        with recorder_paused(listed()["t"]["runner_pid"]):
            program.emit(3)
            ichno("remove-trigger", "t")
        assert [watcher.captures()["n"] for _ in range(3)] == [0, 1, 2]


EVENT = "--condition=event-rule-matches"
COUNT = f"{EVENT} --name=shop:order --action=incr-map-value -s s -c m"


@pytest.mark.parametrize("words, code, cause", [
    (NOTIFY, 2, "--condition"),
    (EVENT, 2, "--action"),
    (f"--condition=moon {NOTIFY}", 2, "'moon'"),
    (f"{EVENT} --action=dance", 2, "'dance'"),
    (f"{EVENT} {EVENT} {NOTIFY}", 2, "only one"),
    (f"{EVENT} --type=jul:logging {NOTIFY}", 2, "jul:logging"),
    (f"{EVENT} --filter=n== {NOTIFY}", 2, "column"),
    (f"{EVENT} --log-level=LOUD.. {NOTIFY}", 2, "LOUD"),
    (f"{EVENT} --capture=a+b {NOTIFY}", 2, "a+b"),
    (f"{EVENT} {NOTIFY} --capture=n", 2, "notify takes no --capture"),
    (f"{EVENT} {NOTIFY} stray", 2, "stray"),
    (f"{EVENT} {NOTIFY} --rate-policy=every:0", 2, "every:0"),
    (f"{EVENT} {NOTIFY} --owner-uid=12345", 2, "--owner-uid"),
    (EVENT + f" {NOTIFY}" * 17, 2, "at most 16"),
    (f"{EVENT} --action=start-session", 2, "session"),
    (f"{EVENT} --action=stop-session nope", 1, "no session nope"),
    (f"{EVENT} --action=snapshot-session s --url=net://host", 2, "net://host"),
    (f"{EVENT} --name=shop:* --capture=colour {NOTIFY}", 1, "colour"),
    (f"--condition=span-duration-gt --threshold=5 {NOTIFY}", 2, "5ms"),
    (f"--condition=channel-buffer-usage-ge -s s -c c {NOTIFY}", 2, "--threshold-ratio"),
    (f"--condition=channel-buffer-usage-ge -s s -c c --threshold-ratio=2 {NOTIFY}", 2, "0 to 1"),
    (f"--condition=channel-buffer-usage-ge -s s -c typo -t 1k {NOTIFY}", 1, "channel typo"),
    ("--condition=session-rotation-starts -s s --action=rotate-session s", 2, "for ever"),
    (COUNT + " --key={colour}", 1, "colour"),
    (COUNT + " --key=a{b", 2, "{b"),
    (COUNT + " --key=" + "{n}" * 9, 2, "at most 8"),
    (COUNT + " --key={n} --rate-policy=every:2", 2, "{n}"),
    (COUNT + " --key=k --sum=customer", 1, "customer"),
    (COUNT + " --key=k --hist=duration", 1, "span"),
    (COUNT + " --key=k --hist-step=5", 2, "--hist"),
])
def test_a_bad_trigger_is_refused_and_leaves_nothing(words, code, cause, runtime):
    ichno("create", "s", "--no-output")
    ichno("add-map-channel", "--type=user", "m")
    with emitter():
        refused(["add-trigger", *words.split()], code, cause)
    assert not (runtime / "sessions/ichno-triggers").exists()


def test_a_trigger_may_precede_its_map_and_with_force_its_session():
    add("early", "--force", *on("test:n"), *increment("early"))
    ichno("create", "s", "--no-output")
    assert "no map m yet" in add("t", *on("test:n"), *increment("k")).stderr
    refused(["add-trigger", "--name=t", EVENT, NOTIFY], 1, "t already exists")
    ichno("add-map-channel", "--type=user", "m")
    ichno("start")
    with emitter() as program:
        assert "matches no known event" in add("typo", *on("shop:ordre"), NOTIFY).stderr
        program.emit(7)
    assert counters() == {"early": 7, "k": 7}


def add_one_of_each():
    begin_snapshots(name="ring", output="ring")
    counting_session()
    add("odd name?>", *on("shop:*", "-x", "shop:refund", "-l", "INFO..", "--capture=n", "--filter",
                          'customer == "it\'s ?> 100%20 é" &&\tn < 3'), "--rate-policy=every:2",
        "--action=snapshot-session", "ring", "--path=a b", "--name=x", "-m", "1M",
        "--action=stop-session", "s", "--rate-policy=once-per:1500us")
    add("span", "--condition=span-duration-gt", "--name=job:*", "--threshold=5ms",
        *increment("{ms}", "--hist=duration", "--hist-range=1ms,1s", "--hist-step=10ms"),
        *increment("log", "--hist=ms"), *increment("sum", "--sum=ms"))
    add("usage", "--condition=channel-buffer-usage-ge", "-s", "ring", "-c", "channel0",
        "--threshold-ratio=0.1", NOTIFY)
    add("counter", "--condition=map-value-ge", "-s", "s", "-c", "m", "--key-glob=*",
        "--threshold=-5", NOTIFY, "--rate-policy=once-after:2")


def test_the_listing_gives_the_options_that_add_a_trigger_again():
    add_one_of_each()
    before = listed()["span"]
    text = ichno("list-triggers").stdout.split("- name: ")[2]
    words = shlex.split(re.sub(r"\n  (condition|action): ", r"\n--\1=", text), comments=True)
    ichno("remove-trigger", "span")
    add(*words)
    assert listed()["span"] == before


def test_triggers_are_saved_and_loaded_with_the_sessions_that_they_name():
    def described():
        return {name: {**trigger, "runner_pid": 0} for name, trigger in listed().items()}

    add_one_of_each()
    saved = described()
    add("loose", *on("test:n"), NOTIFY)
    ichno("save", "-o", "saved")
    ichno("destroy", "--all")
    ichno("remove-trigger", "--all")
    for _ in range(2):
        ichno("load", "--force", "-i", "saved")
        assert described() == saved
    for _ in range(2):
        ichno("load", "--force", "-i", "saved", "--override-name=copy", "ring")
        assert len(listed()) == 6
        assert listed()["trigger1"]["condition"]["session"] == "copy"
    file = Path("saved/s.lttng")
    file.write_text(file.read_text().replace("--threshold=5ms", "--threshold=soon"))
    refused(["load", "--force", "-i", file], 1, "s.lttng", "soon")


def record_ring(*options):
    done = run(ICHNO, "record", "--force", "-o", "trace", "--ring=4M", *options)
    return done, [Trace(path) for path in sorted(Path("trace").glob("snapshot-*"))]


def test_one_snapshot_of_a_slow_request_holds_its_cause(commit):
    def spans(trace, name):
        return list(zip(*([event.ns for event in trace.named(f"server:{name}_{edge}")]
                          for edge in ("begin", "end"))))

    done, [snapshot] = record_ring("--snapshot-on", "server:request>5ms", "--",
                                   BUILD / "examples/journal", 1000)
    # It is request 100, unless one waits for the CPU, or comes too late to wait for the lock.
    slow = next(n for n, (began, ended) in enumerate(spans(snapshot, "request"))
                if ended - began > 5e6)
    whole = Trace("trace/ust")
    _, ended = spans(whole, "request")[slow]
    assert (Counter((event.name, event.text) for event in whole.events if event.ns <= ended)
            <= Counter((event.name, event.text) for event in snapshot.events))
    assert any(flush[0] < wait[0] < flush[1] < wait[1]
               for flush, wait in zip(spans(whole, "flush"), spans(whole, "lock_wait")[100::100]))
    assert "server:request: snapshot of" in done.stderr
    assert "more matches of 'server:request' took no snapshot" in done.stderr


def test_record_snapshots_on_an_event_at_the_rate_given():
    done, snapshots = record_ring("--snapshot-on=job:run_end", "--snapshot-rate=every:1", "--",
                                  build("triggered.c"), "spans", 1)
    assert len(snapshots) == 3 and "no snapshot" not in done.stderr
    assert all(snapshot.named("job:run_end") for snapshot in snapshots)


@pytest.mark.parametrize("options, code, cause", [
    ("--snapshot-on=job:run", 2, "--ring"),
    ("--ring=1M --snapshot-rate=every:2", 2, "--snapshot-on"),
    ("--ring=1M --snapshot-on=job:run>soon", 2, "soon"),
    ("--ring=1M --snapshot-on=job:run<5ms", 2, "job:run<5ms"),
    ("--ring=1M --snapshot-on=job:text>5ms", 1, "job:text is not a span"),
])
def test_a_bad_snapshot_condition_is_refused(options, code, cause):
    refused(["record", "-o", "trace", *options.split(), build("triggered.c"), "text"], code, cause)
    assert not Path("trace").exists()
