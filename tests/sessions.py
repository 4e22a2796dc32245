"""Session commands, and a program that emits on request: see programs/emitter.c."""

import json
from contextlib import contextmanager

from harness import ICHNO, Trace, assert_refused, build, meet, run, start

EACH = ["shop:order", "shop:refund", "db:query", "db:failure"]


def ichno(*words, **options):
    return run(ICHNO, *words, **options)


def refused(words, status, *causes):
    assert_refused(ichno(*words, check=False), status, *causes)


def status(*session):
    """What `status --json` says of a session, by default the current one."""
    return json.loads(ichno("status", "--json", *session).stdout)


def begin(name="trace", *rule, channel=()):
    """Starts a session that writes to ./NAME. `channel` has options for its channel0."""
    ichno("create", name, "-o", name)
    if channel:
        ichno("enable-channel", *channel, "channel0")
    ichno("enable-event", *(rule or ["test:*"]))
    ichno("start")


def begin_snapshots(*channel, name="box", output="shots"):
    ichno("create", name, "--snapshot", "-o", output)
    ichno("enable-channel", *channel, "channel0")
    ichno("enable-event", "test:*")
    ichno("start")


def end(name="trace"):
    """Destroys the session that begin() made, and reads its trace."""
    ichno("destroy", name)
    return Trace(name)


class Emitter:
    def __init__(self, process):
        self.process, self.pid = process, process.pid

    def ask(self, request, argument=0):
        self.process.stdin.write(f"{request} {argument}\n")
        self.process.stdin.flush()
        return int(self.process.stdout.readline())

    def emit(self, count=1):
        """Emits test:n as writer 0, numbered on from the last. Returns the numbers."""
        after = self.ask("emit", count)
        return list(range(after - count, after))

    def each(self, n=0):
        """Emits each event of EACH once. Their levels: INFO, WARNING, DEBUG_LINE and ERR."""
        self.ask("each", n)


@contextmanager
def emitter(*command, **options):
    """A running programs/emitter.c, which must end well."""
    with start(*(command or [build("emitter.c")]), **options) as process:
        try:
            meet(process)
            yield Emitter(process)
            assert process.communicate(timeout=60) == ("", "") and process.returncode == 0
        finally:
            process.kill()
