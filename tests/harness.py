"""Builds programs against the installed ichno, runs them, and reads traces with babeltrace2."""

import fcntl
import hashlib
import os
import re
import shlex
import subprocess
import time
from collections import defaultdict, namedtuple
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
BUILD = Path(os.environ.get("ICHNO_BUILD", ROOT / "build")).resolve()
# A sanitized library cannot serve a program that replaces malloc, is static, or has another
# compiler's sanitizers. Such a program takes the plain one, under the sanitized command.
PLAIN_BUILD = Path(os.environ.get("ICHNO_PLAIN_BUILD", BUILD)).resolve()
SANITIZE = shlex.split(os.environ.get("ICHNO_SANITIZE", ""))
ICHNO = BUILD / "prefix/bin/ichno"
TIMEOUT = 60

LINE = re.compile(r"\[(\d+)\] (.*?): \{ cpu_id = (\d+) \}, "
                  r"(?:\{ (.*?) \}, (?=\{))?\{ ?(.*?) ?\}")
LOSS = re.compile(r"WARNING: Tracer discarded (\d+) events? between .*")
SUMMARY = re.compile(r"(\d+) events(?: \(.*\))?, (\d+) lost, [\d.]+ \w+, (.*)")
NAMES = ("ichno:process", "ichno:thread")

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may read the kernel's events")


def run(*words, check=True, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    options.setdefault("timeout", TIMEOUT)
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True,
                          errors="replace", **options)
    assert not check or done.returncode == 0, f"status {done.returncode}: {done.stderr}"
    return done


def start(*words, **options):
    return subprocess.Popen([str(word) for word in words], text=True, stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def meet(process):
    """Waits for the program's meet_test()."""
    assert process.stdout.readline() == "ready\n"


def release(process):
    process.stdin.write("\n")
    process.stdin.flush()


def finish(process):
    stdout, stderr = process.communicate(timeout=TIMEOUT)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def pkg_config(*flags, plain=False):
    path = (PLAIN_BUILD if plain else BUILD) / "prefix/lib/pkgconfig"
    found = run("pkg-config", *flags, "ichno", env={**os.environ, "PKG_CONFIG_PATH": str(path)})
    return shlex.split(found.stdout) + ([] if plain else SANITIZE)


def build(source, *flags, compiler="cc", plain=False, link=("--libs",)):
    """Compiles one of tests/programs, unless that is done."""
    command = [compiler, "-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}/src", *flags,
               PROGRAMS / source, *pkg_config("--cflags", *link, plain=plain)]
    folder = BUILD / "programs" / hashlib.sha256(repr(command).encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / Path(source).stem
    inputs = [PROGRAMS / source, *PROGRAMS.glob("*.h"), *ROOT.glob("include/**/*.h"),
              *ROOT.glob("src/shm/*.h"), (PLAIN_BUILD if plain else BUILD) / "src/libichno.a"]
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists() or program.stat().st_mtime < max(p.stat().st_mtime for p in inputs):
            run(*command, "-o", program)
    return program


def fetched(name, script):
    """The folder of the build that one of scripts/ fills, unless that is done."""
    folder = PLAIN_BUILD / name
    folder.mkdir(exist_ok=True)
    subprocess.run(["flock", folder, ROOT / "scripts" / script, folder], check=True)
    return folder


def numbers(text):
    return {name: int(value) for name, value in re.findall(r"(\w+) = (-?\d+)", text or "")}


class Event(namedtuple("Event", "ns name cpu context_text text")):
    @property
    def context(self):
        return numbers(self.context_text)

    @property
    def fields(self):
        return numbers(self.text)


class Trace:
    """A trace as babeltrace2 prints it. Any complaint but a count of losses fails the test."""

    def __init__(self, path):
        # Naming a field that no event has turns the default one, the host, off.
        done = run("babeltrace2", "--clock-cycles", "--no-delta", "--fields=emf", path)
        warnings = [LOSS.fullmatch(line) for line in done.stderr.splitlines()]
        assert all(warnings), done.stderr
        self.lost = sum(int(warning[1]) for warning in warnings)
        self.all = []
        for line in done.stdout.split("\n")[:-1]:
            ns, name, cpu, context, text = LINE.fullmatch(line).groups()
            self.all.append(Event(int(ns), name, int(cpu), context, text))
        self.events = [event for event in self.all if event.name not in NAMES]

    def named(self, name):
        return [event for event in self.all if event.name == name]

    def numbered(self):
        """The numbers of each writer's test:n events, in the trace's order."""
        writers = defaultdict(list)
        for event in self.named("test:n"):
            words = event.text.split()
            writers[int(words[2][:-1])].append(int(words[5]))
        return writers


def summary(stderr):
    """The events, losses and path of a recording's closing line."""
    events, lost, path = SUMMARY.search(stderr.splitlines()[-1]).groups()
    return int(events), int(lost), path


def read_recording(done, path="trace"):
    """Reads the trace, and holds the closing line against it."""
    trace = Trace(path)
    assert summary(done.stderr) == (len(trace.events), trace.lost, path)
    trace.stdout, trace.stderr = done.stdout, done.stderr
    return trace


def record(*command, options=(), status=0, **keywords):
    done = run(ICHNO, "record", "-o", "trace", *options, "--", *command, check=False, **keywords)
    assert done.returncode == status, done.stderr
    return read_recording(done)


def start_recording(*command, options=(), **keywords):
    return start(ICHNO, "record", "-o", "trace", *options, "--", *command, **keywords)


def finish_recording(process, status=0):
    done = finish(process)
    assert done.returncode == status, done.stderr
    return read_recording(done)


def ring_bell():
    run(ICHNO, "record", "--force", "-o", "bell-ringer", "true")


def in_namespace(script, *arguments, check=True):
    """Runs a shell script that may mount, with `ichno` on its path."""
    return run("unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh", *arguments,
               check=check, env={**os.environ, "PATH": f"{ICHNO.parent}:{os.environ['PATH']}"})


def assert_refused(done, status, *words):
    """One line that names the cause, and nothing on standard output."""
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done.stderr
    for word in words:
        assert word in done.stderr
