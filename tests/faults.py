"""Makes one thing go wrong in a process, through programs/faults.c, and runs series of such trials.

A series is a seeded sample, unless ICHNO_PROVE=1 is set, as by `make prove-kills`.
"""

import functools
import mmap
import os
import platform
import random
import re
import struct
import traceback
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BUILD, ICHNO, ROOT, build, run

IN_FULL = os.environ.get("ICHNO_PROVE") == "1"
LIBRARY = BUILD / "prefix/lib/libichno.so"
COMMAND, RECORDER, TRIGGERS, PROGRAM = "ichno", "ichno-recorder", "ichno-triggers", "victim"
SENDER, LIVE_SERVER, PUMP = "ichno-sender", "ichno-live", "ichno-kernel"
# What counts, in the order of enum place. A change is a write, a removal or a send.
CALLS = ("allocation", "mapping", "write", "change", "waking")
ACTIONS = ("fail", "kill", "hold")
NEVER = 2**62
# What counts as a hang, in seconds. A full run may be left only the idle time of a busy machine.
PATIENCE = 300 if IN_FULL else 25

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64",
                               reason="programs/faults.c knows only x86-64's registers")


def points_in_source(of_tools):
    """Those that begin with kernel. are left to tests of their own."""
    text = "".join(path.read_text() for path in ROOT.glob("src/**/*.[ch]"))
    tools = ("command.", "recorder.", "sender.", "triggers.")
    return sorted(point for point in set(re.findall(r'INJECT(?:_ASM)?\("([\w.]+)"\)', text))
                  if point.startswith(tools) == of_tools and not point.startswith("kernel."))


@functools.cache
def sites(binary):
    """The addresses of each injection point: see src/shm/inject.h."""
    listing = run("readelf", "--hex-dump=.ichno_points", binary).stdout
    data = bytes.fromhex("".join(re.findall(r"^  0x\w+ (.{35})", listing, re.M)))
    found = defaultdict(list)
    for address, name in re.findall(rb"(.{8})([^\0]+)\0", data, re.S):
        found[name.decode()].append(int.from_bytes(address, "little"))
    return found


@functools.cache
def shim():
    return build("faults.c", "-shared", "-fPIC", "-Wl,-z,initfirst", plain=True,
                 link=("--libs-only-L",))


class Fault:
    """At the nth of CALLS or hit of points in a process named `who`, it does fail, kill or hold."""

    def __init__(self, who, does, *at, nth=1, later=()):
        self.who, self.does, self.at, self.nth, self.later = who, does, at, nth, later

    def __str__(self):
        return f"{self.does} {self.who} at {self.at[0]} {self.nth}"

    def prepare(self, path):
        """Returns the variables for the processes that are to meet it, once it is armed."""
        if self.at[0] in CALLS:
            place, self.sites = CALLS.index(self.at[0]), []
        else:
            place, binary = (5, LIBRARY) if self.who == PROGRAM else (6, ICHNO)
            self.sites = [(name, address) for name in self.at for address in sites(binary)[name]]
        plan = struct.pack("32x2Q8x16s", place, ACTIONS.index(self.does), self.who.encode())
        plan += b"".join(struct.pack("Q8x", address) for _, address in self.sites)
        Path(path).unlink(missing_ok=True)
        Path(path).write_bytes(plan.ljust(4096, b"\0"))
        with open(path, "r+b") as file:
            self.words = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
        return {"LD_PRELOAD": str(shim()), "FAULT_PLAN": str(path)}

    def arm(self):
        self.words[0] = self.nth

    def armed_environment(self):
        """For a process that is to meet it from the start."""
        variables = self.prepare(Path("plan").resolve())
        self.arm()
        return {**os.environ, **variables}

    def aim(self, who, does, delay):
        """Arms a fault at "waking" anew: a signal comes so many seconds after the next one."""
        self.nth += 1
        self.words[2] = 0
        struct.pack_into("2Q16s", self.words, 40, ACTIONS.index(does), int(delay * 1e9),
                         who.encode())
        self.arm()

    def move_on(self):
        """Takes the next of the `later` numbers, for a story that can go on where it is."""
        if not self.later:
            return False
        self.nth = self.later.pop(0)
        self.words[1] = self.words[2] = 0
        return True

    def disarm(self):
        self.words[0] = 0

    def release(self):
        self.words[3] = 1

    @property
    def met(self):
        return self.words[1]

    @property
    def victim(self):
        return self.words[2]

    @property
    def struck(self):
        return self.victim != 0

    @property
    def holds(self):
        return self.does == "hold" and self.struck and not self.words[3]

    def hits(self, point):
        return sum(self.words[10 + 2 * i] for i, site in enumerate(self.sites) if site[0] == point)


def sample(items, count, seed):
    """All of the items in a full run."""
    items = list(items)
    return items if IN_FULL else random.Random(seed).sample(items, min(count, len(items)))


class Series:
    """Runs every trial before it fails, and then lists together those that failed alike."""

    def __init__(self, title):
        self.title, self.count, self.failures = title, 0, defaultdict(list)

    def __enter__(self):
        return self

    def attempt(self, trial, *arguments):
        self.count += 1
        try:
            trial(*arguments)
        except Exception as error:
            ours = [frame for frame in traceback.extract_tb(error.__traceback__)
                    if Path(frame.filename).parent == ROOT / "tests"]
            place = " > ".join(f"{frame.name}:{frame.lineno}" for frame in ours[1:])
            words = [getattr(word, "__name__", str(word)) for word in (trial, *arguments)]
            report = ", ".join(words) + ": " + repr(error).partition("\\nassert")[0][:400]
            self.failures[place].append(report)
            if len(self.failures[place]) == 1:
                print(f"\n{place}: {report}", flush=True)

    def __exit__(self, kind, *_):
        print(f"\n{self.title}: {self.count} trials", end=" ", flush=True)
        report = [f"{place}: {len(failed)} trials\n" +
                  "".join(f"  {trial}\n" for trial in failed[:8])
                  for place, failed in self.failures.items()]
        if report and not kind:
            pytest.fail("".join(report), pytrace=False)
