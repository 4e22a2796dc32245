"""One trial's session, triggers and program, and the judge of what became of their events.

The session `trace` has a channel that a user's processes share, for test:*, and one for each
process, for own:n. A trigger counts own:n in a map of each kind, and another sends notices.
The session may also stream to a relay, be live, or take the program's lseek() from the kernel.
"""

import ctypes
import functools
import json
import mmap
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from faults import PATIENCE, PROGRAM
from harness import ICHNO, Trace, as_root, build, run
from maps import increment, objects
from relays import Relay
from triggers import NOTIFY, on
from viewers import free_port, viewer

PR_SET_CHILD_SUBREAPER = 36
MAX_WRITERS = 16384
# With 127 ends a command that a killed `record` has never let begin.
SOUND_ENDS = {0, 1, 127, -signal.SIGKILL}
NAMES = ("test:n", "test:string", "test:sequence", "own:n")
EVENT = re.compile(r'writer = (\d+), n = (\d+)(?:, (?:\w+ = \d+, )?text = "(\w*)", again = (\d+))?')
SEEK, FIRST_NO_FILE = "syscall_entry_lseek", 1000

# What each kind of session gives to `create`, and to both its channels.
TINY, ROOMY = (["--subbuf-size=4k", f"--num-subbuf={count}"] for count in (4, 64))
KINDS = {
    "roomy": ([], [*ROOMY, "--tracefile-size=8k"]),
    "live": (["--live=10ms", "--live-port={port}"], ROOMY),
    "discarding": ([], TINY),
    "blocking": ([], [*TINY, "--blocking-timeout=inf"]),
    "snapshot": (["--snapshot"], ROOMY),
    "overwriting": (["--snapshot"], TINY),
}


def cases(rows):
    """A test's parameters. Those that name the kernel need root."""
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    return [pytest.param(*row, id="-".join(map(str, row)),
                         marks=[as_root] * any("kernel" in str(value) for value in row))
            for row in rows]


@functools.cache
def network(place):
    """A relay, and a port for viewers. A test's worlds follow each other in one place."""
    return Relay(), free_port()


@functools.cache
def victim():
    return build("victim.c")


def children():
    return {int(pid) for path in Path("/proc/self/task").glob("*/children")
            for pid in path.read_text().split()}


def until(condition):
    """Like wait_until(), for conditions that cost little and mostly come soon."""
    start = time.monotonic()
    while not condition():
        assert time.monotonic() - start < PATIENCE, "it is stalled"
        time.sleep(min(0.0005 + (time.monotonic() - start) / 4, 0.05))


def whole_events(events):
    """The writer and number of each. None is torn, and none is there twice."""
    found = set()
    for event in events:
        if event.name == SEEK:
            name, writer, n = NAMES[0], event.fields["fd"] - FIRST_NO_FILE, event.fields["offset"]
        else:
            writer, n, text, again = EVENT.fullmatch(event.text).groups()
            name, writer, n = event.name, int(writer), int(n)
        assert name == NAMES[n % 4] and (writer, n) not in found, event
        assert n % 4 in (0, 3) or (text, int(again)) == (chr(97 + n % 26) * (1 + n % 39), n), event
        found.add((writer, n))
    return found


class World:
    """Works in ./world. It adopts the processes that commands leave, to learn how they end."""

    def __init__(self, fault=None):
        self.fault, self.program, self.said = fault, None, ""
        self.requests, self.children, self.goals = 0, 0, None
        self.relay, self.viewer, self.company = None, None, ExitStack()

    def __enter__(self):
        self.outside, self.strangers = Path.cwd(), children()
        self.runtime = Path(tempfile.mkdtemp(dir=os.environ["ICHNO_DIR"]))
        self.env = {**os.environ, "ICHNO_DIR": str(self.runtime), "ICHNO_NETWORK_TIMEOUT": "1min"}
        self.faulty = self.fault and {**self.env, **self.fault.prepare(self.outside / "plan")}
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        os.mkdir("world")
        os.chdir("world")
        with open("tally", "w+b") as file:
            file.truncate(16 * MAX_WRITERS)
            self.tally = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        return self

    def __exit__(self, kind, *_):
        if self.program:
            self.program.kill()
            self.program.communicate()
        self.company.close()
        ends = []
        while adopted := children() - self.strangers:
            for pid in adopted:
                os.kill(pid, signal.SIGKILL)
                ends.append(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        os.chdir(self.outside)
        shutil.rmtree("world")
        shutil.rmtree(self.runtime)
        for spool in self.spools():
            shutil.rmtree(spool)
        assert kind or set(ends) <= SOUND_ENDS, f"a process of ichno's crashed: {ends}"

    def daemons(self, kinds=r"\w+"):
        """The recorders and other processes of ichno's own that have not ended."""
        return [pid for pid in children() - self.strangers
                if re.search(rf"\(ichno-({kinds})\) [^Z]",
                             Path(f"/proc/{pid}/stat").read_text())]

    def spawn(self, *words, faulty=False, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
        return subprocess.Popen([ICHNO, *map(str, words)], env=self.faulty if faulty else self.env,
                                stderr=subprocess.PIPE, text=True, errors="replace", **options)

    def ichno(self, *words, faulty=False, check=True, meanwhile=None, **options):
        """Calls `meanwhile` if the fault holds a process, and then lets that go on."""
        process = self.spawn(*words, faulty=faulty, **options)
        try:
            if faulty and self.fault.does == "hold":
                until(lambda: self.fault.holds or process.poll() is not None)
                self.outwait(meanwhile)
            stdout, stderr = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
            process.wait()
        self.said += stderr
        assert not check or process.returncode == 0, (words, process.returncode, stderr)
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    def outwait(self, meanwhile=None):
        if self.fault.holds:
            (meanwhile or self.emit)()
            self.fault.release()

    def saved(self, kind, started):
        """The file of that kind of session. One command loads what took nine to make."""
        path = self.outside / f"{kind}-{started}.lttng"
        if not path.exists():
            for_session, for_channels = KINDS[kind]
            for_session = [word.format(port=self.port) for word in for_session]
            with tempfile.TemporaryDirectory(dir=os.environ["ICHNO_DIR"]) as runtime:
                for words in (
                    ["create", "trace", "-o", "trace", *for_session],
                    ["enable-channel", *for_channels, "shared"],
                    ["enable-channel", *for_channels, "--buffers-pid", "own"],
                    ["enable-event", "-c", "shared", "test:*"],
                    ["enable-event", "-c", "own", "own:*"],
                    ["add-map-channel", "--max-key-count=256", "user"],
                    ["add-map-channel", "--max-key-count=256", "--buffer-ownership=process",
                     "each"],
                    ["add-trigger", "--name=count", *on("own:n"),
                     *increment("{writer}", session="trace", channel="user"),
                     *increment("{writer}", session="trace", channel="each")],
                    ["save", "-o", runtime], ["remove-trigger", "--all"], ["destroy"],
                ):
                    run(ICHNO, *words, env={**self.env, "ICHNO_DIR": runtime})
                until(lambda: not self.daemons())
                text = Path(runtime, "trace.lttng").read_text()
            path.write_text(text.replace("<started>false", f"<started>{str(started).lower()}"))
        return path

    def prepare(self, kind, started=True):
        """Returns the last of the commands that give that kind of session."""
        if kind == "relayed":
            os.mkdir("relay")
            os.symlink("relay", "trace")
            self.relay = self.company.enter_context(network(Path.cwd())[0])
            return ["load", "-i", self.saved("roomy", started), "trace",
                    f"--override-url={self.relay.url}"]
        if kind == "kernel":
            self.ask("seek", 1)
            self.load("roomy", started=False)
            self.ichno("track", "-k", f"--pid={self.program.pid}")
            self.ichno("enable-channel", "-k", "--subbuf-size=4k", "--num-subbuf=256", "channel0")
            self.ichno("enable-event", "-k", SEEK)
            return ["start" if started else "status"]
        return ["load", "-i", self.saved(kind, started)]

    def load(self, kind, started=True):
        self.ichno(*self.prepare(kind, started))

    @property
    def port(self):
        return network(Path.cwd())[1]

    def attach_viewer(self):
        """Then read() waits for the session's end, and holds what it saw against the trace."""
        self.viewer = self.company.enter_context(viewer(self.port, "trace"))

    def spools(self):
        return list(self.outside.glob(".ichno/spool/*"))

    def destroy(self):
        self.ichno("destroy", "trace")
        self.send_spools()

    def send_spools(self):
        """Nothing may be left to send, unless somebody has died, or has said so."""
        if (self.fault and self.fault.does == "kill") or re.search("spool|sender", self.said):
            for spool in self.spools():
                self.ichno("send", spool, check=False)

    def add_notifier(self, **options):
        """It fires once for each writer."""
        self.ichno("add-trigger", "--name=notice", *on("own:n", "--filter=n == 3"), NOTIFY,
                   **options)

    def start_program(self, **variables):
        """Starts programs/victim.c, and waits until it has loaded libichno."""
        env = self.faulty if self.fault and self.fault.who == PROGRAM else self.env
        self.program = subprocess.Popen([victim()], env={**env, **variables}, bufsize=0,
                                        stdin=subprocess.PIPE)
        self.requests = self.tally[1]
        self.ask("seed", 1)

    def send(self, request, argument):
        self.requests += 1
        self.children += {"child": 1, "kills": 2 * argument}.get(request, 0)
        if request == "threads":
            self.goals = self.tally[3] + argument, self.tally[5] + argument
        with suppress(BrokenPipeError):
            self.program.stdin.write(f"{request} {argument}\n".encode())

    def has_answered(self):
        return self.tally[1] == self.requests or self.program.poll() is not None

    def ask(self, request, argument):
        self.send(request, argument)
        until(self.has_answered)

    def has_emitted(self):
        return (self.tally[3], self.tally[5]) == self.goals or self.program.poll() is not None

    def emit(self, count=40):
        """From two threads, and then from a child that ends."""
        self.ask("threads", count)
        until(self.has_emitted)
        self.ask("child", count)

    def has_retired_children(self):
        """The program's own files are left, and a pump's counts."""
        names = os.listdir(self.runtime / "sessions/trace")
        own = Counter(name.partition("-")[0] for name in names if "-1-" in name)
        return "ended-1" in names and own == dict(rings=1, progress=1, map=1 + ("pump" in names))

    def tallies(self):
        """How many events each writer has finished, and how many it has begun."""
        words = self.tally[:2 * min(MAX_WRITERS, 3 + self.children)]
        return {writer: (words[2 * writer + 1], words[2 * writer])
                for writer in range(1, len(words) // 2) if words[2 * writer]}

    def emitted(self):
        return {(writer, n) for writer, (done, _) in self.tallies().items() for n in range(done)}

    def check_counts(self):
        """A hit that its writer died in may count or not."""
        before = self.tallies()
        rows = objects(self.ichno("show-maps", "--json").stdout)
        for name in ("user", "each"):
            counts = Counter()
            for row in rows:
                counts[int(row["key"])] += row["value"] if row["channel"] == name else 0
            for writer, (_, begun) in self.tallies().items():
                done = before.get(writer, [0])[0]
                assert done // 4 <= counts[writer] <= begun // 4, (name, writer, counts)

    def read(self, path="trace"):
        """The writer and number of each event of a trace that babeltrace2 takes, and its losses."""
        if not any(Path(path).rglob("metadata")):
            return set(), 0
        trace = Trace(path)
        recorded = whole_events(trace.events)
        assert not self.viewer or not whole_events(self.viewer.finish()) ^ recorded
        return recorded, trace.lost

    def status(self):
        return json.loads(self.ichno("status", "--json", "trace").stdout)
