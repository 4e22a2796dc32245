"""Sessions, snapshots and recordings that go to the real lttng-relayd."""

import json
import re
import signal
from pathlib import Path

from harness import (ICHNO, Trace, as_root, assert_refused, build, finish, meet, start, summary,
                     wait_until)
from recorders import BLOCKING, SMALL, kill_recorder
from relays import (CPU, USER, begin, files, leftover, link, numbers, pinned, sizes, spools,
                    wait_for_link)
from sessions import emitter, ichno, refused, status
from viewers import viewer


def test_a_session_lies_on_the_relay_as_lttngs_do(relay):
    with pinned() as program:
        created = ichno("create", "trace", "-U", relay.url)
        assert f"Traces will be output to {relay.url}\n" in created.stdout
        ichno("enable-event", "test:*")
        ichno("start")
        emitted = program.emit(1000)
        ichno("enable-event", "shop:*")
        kill_recorder()
        program.each()
        ichno("regenerate", "metadata")
        emitted += program.emit(1000)
        assert ichno("stop").stderr == ""
        trace = Trace(relay.session())
        assert (trace.numbered()[0], len(trace.events)) == (emitted, 2002)
        shown = link()
        assert shown == {**shown, **dict(link="up", sent=2002, spooled=0, lost=0, in_doubt=0,
                                         reconnections=0, spool=str(*spools()))}
        assert relay.root.parent / shown["path"] == relay.session()
        assert re.search(r"Link: +up\n +Sent: +2002 events.*\n +Spooled: +0 events.*\n +Lost: +0 ",
                         ichno("status").stdout)
        assert Trace(*spools()).events == []
        refused(["view"], 1, "read its trace there")
        assert_refused(ichno("send", *spools(), check=False), 1, "still exists")
        ichno("start")
        emitted += program.emit(10)
        assert ichno("destroy").stderr == ""
    assert numbers(relay.session()) == emitted and not spools()
    assert files(relay.session()) == [f"{USER}/channel0_{CPU}", f"{USER}/index/channel0_{CPU}.idx",
                                      f"{USER}/metadata"]
    assert "Error" not in Path("relay.log").read_text()
    # A namesake of the same second has a directory of its own, whatever came between them.
    for name in ("twin", "twin", "other", "twin"):
        ichno("create", name, "-U", relay.url)
        ichno("destroy")
    assert len(list(relay.root.glob("twin-*"))) == 3


def test_processes_rotations_and_clears(relay):
    control, data = (f"tcp://127.0.0.1:{port}" for port in relay.ports)
    ichno("create", "trace", "-C", f"{control}/some/where", "-D", data)
    refused(["create", "other", "-U", f"{relay.url}/some/where"], 1, "already writes")
    ichno("enable-channel", "--buffers-pid", "channel0")
    ichno("enable-event", "test:*")
    ichno("start")
    root = relay.root / "some/where"
    with emitter() as program:
        program.emit(5)
        wait_for_link(sent=5)
        ichno("clear")
        children = [program.ask("fork", 100) for _ in range(3)]
        # An ended process leaves the spool.
        wait_until(lambda: link()["sent"] == 305 and len(sizes(*spools(), "metadata")) <= 2)
        first = program.emit(10)
        archive = ichno("rotate").stdout.split(":")[-1].strip()
        assert (relay.root.parent / archive).parent == root / "archives"
        assert Trace(relay.root.parent / archive).numbered() == {
            0: first, **{child: list(range(100)) for child in children}}
        program.emit(7)
        ichno("clear")
        second = program.emit(20)
        ichno("destroy")
    assert [path.name for path in root.iterdir()] == ["archives"]
    assert sorted(numbers(path) for path in (root / "archives").iterdir()) == [first, second]
    assert all(re.fullmatch(r"(\d{8}T\d{6}[-+]\d{4}-){2}\d+", path.name)
               for path in (root / "archives").iterdir())


def test_trace_file_limits(relay):
    begin(relay.url, channel=[*SMALL, BLOCKING, "--tracefile-size=8k", "--tracefile-count=3"])
    with pinned() as program:
        program.emit(20000)
    ichno("destroy")
    kept = sorted((relay.session() / USER).glob("channel0_*"))
    assert [file.name for file in kept] == [f"channel0_{CPU}_{n}" for n in range(3)]
    assert all(file.stat().st_size <= 8192 for file in kept)
    found = numbers(relay.session())
    assert len(found) > 100 and found == list(range(20000 - len(found), 20000))


def test_a_relay_may_forbid_clearing(relay):
    relay.kill()
    relay.start("--disallow-clear")
    begin(relay.url)
    refused(["clear"], 1, "allows no clear")
    ichno("destroy")


def test_snapshots(relay, proxy):
    def snapshot(*words):
        path = json.loads(ichno("snapshot", "record", "--json", *words).stdout)["path"]
        return path if path.startswith("/") else relay.root.parent / path.partition(":")[2]

    begin(proxy.url, "--snapshot")
    with emitter() as program:
        emitted = program.emit(100)
        first = snapshot()
        assert first.parent == relay.session()
        assert re.fullmatch(r"snapshot-1-[-\d]{15}-0", first.name)
        assert numbers(first) == numbers(snapshot("here")) == emitted
        assert numbers(snapshot(f"{relay.url}/once", "--name=v1.0")) == emitted
        assert len(list(relay.root.glob("once/v1.0-*"))) == 1 == len(spools())
        proxy.cut()
        emitted += program.emit(100)
        assert leftover(ichno("snapshot", "record", "-n", "late"))[0] == 200
        refused(["snapshot", "record", proxy.url], 1, "the relay at")
        proxy.restore()
        ichno("snapshot", "del-output", "1")
        assert numbers(*relay.session().glob("late-*")) == emitted
        assert link() is None and not spools()
        control, data = (f"tcp://127.0.0.1:{port}" for port in relay.ports)
        ichno("snapshot", "add-output", "-C", control, "-D", data, "-n", "fired", "-m", "1M")
        ichno("save")
        ichno("load", "--force", "trace", "--override-name=again")
        assert status("again")["snapshot_output"] == dict(name="fired", path=relay.url,
                                                          max_size=1 << 20)
        ichno("add-trigger", "--condition=event-rule-matches", "--type=user", "--name=db:query",
              "--action=snapshot-session", "trace")
        program.each()
        wait_for_link(sent=200)
        ichno("remove-trigger", "--all")
        ichno("destroy", "--all")
    assert numbers(*relay.session().glob("fired-*")) == emitted and not spools()


def test_saving_and_loading(relay, proxy):
    ichno("create", "trace", "-o", "local")
    ichno("enable-event", "test:*")
    ichno("start")
    ichno("save", "-o", "plain")
    ichno("load", "-f", "-i", "plain", f"--override-url={proxy.url}/loaded")
    ichno("save", "-o", "relayed")
    proxy.cut()
    refused(["load", "-f", "-i", "relayed"], 1, "the relay at")
    proxy.restore()
    ichno("load", "-f", "-i", "relayed")
    with emitter() as program:
        emitted = program.emit(100)
    ichno("destroy", "trace")
    assert numbers(relay.root / "loaded") == emitted and not spools()


def test_record(relay):
    def record(name, *options):
        done = ichno("record", "-U", f"{relay.url}/{name}", *options, "--", build("emitter.c"),
                     input="emit 1000\n")
        assert summary(done.stderr) == (1000, 0, f"127.0.0.1:{relay.root.name}/{name}")
        assert numbers(relay.root / name) == list(range(1000)) and not spools()

    record("plain")
    record("ring", "--ring=1M")
    assert ichno("record", "-U", f"{relay.url}/two", "--trace-format=ctf-2", build("emitter.c"),
                 input="emit 10\n")
    assert json.loads(ichno("info", "--json", relay.root / "two").stdout)["events"] >= 10
    refused(["record", "-U", relay.url, "-o", "trace", "true"], 2, "cannot go with -o")
    refused(["record", "--spool-size=1M", "true"], 2, "for a relay")

    with start(ICHNO, "record", "-U", f"{relay.url}/killed", build("emitter.c")) as recording:
        meet(recording)
        recording.stdin.write("emit 500\n")
        recording.stdin.flush()
        assert recording.stdout.readline() == "500\n"
        recording.send_signal(signal.SIGKILL)
        finish(recording)
    assert "completed net://" in ichno("recover").stderr
    wait_until(lambda: not spools())
    assert numbers(relay.root / "killed") == list(range(500))


@as_root
def test_kernel_events(relay):
    done = ichno("record", "-U", f"{relay.url}/both", "--syscall=getppid", "--", "sh", "-c", "true")
    assert (relay.root / "both/kernel/metadata").exists()
    assert len(Trace(relay.root / "both").named("syscall_entry_getppid")) >= 1
    assert len(Trace(relay.root / "both").events) == summary(done.stderr)[0]


def test_the_relay_serves_viewers(relay):
    ichno("create", "trace", "-U", relay.url, "--live=20ms", "--spool-size=256k")
    with viewer(relay.live_port, "trace", minor=13) as watching, pinned() as program:
        ichno("enable-channel", "channel0")
        ichno("enable-channel", "--buffers-pid", "own")
        ichno("enable-event", "-c", "channel0", "test:*")
        ichno("start")
        emitted = program.emit(10)
        watching.wait_for(10)
        # Only beacons let the viewer pass the first stream, which is quiet now.
        ichno("enable-event", "-c", "own", "shop:*")
        program.each()
        watching.wait_for(12)
        for _ in range(5):
            emitted += program.emit(1000)
            watching.wait_for(len(emitted) + 2)
        assert list(relay.session().rglob("channel0_*.1"))
        ichno("rotate")
        emitted += program.emit(10)
        watching.wait_for(len(emitted) + 2)
        assert link()["reconnections"] == 0
        ichno("destroy")
        seen = watching.finish()
    assert [event.fields["n"] for event in seen if event.name == "test:n"] == emitted
    assert numbers(relay.session()) == emitted
