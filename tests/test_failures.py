"""The Nth allocation or write fails, in one of the tools: see stories.py for what holds."""

import itertools

import pytest

from faults import COMMAND, LIVE_SERVER, PUMP, Fault, Series, on_x86_64, sample
from harness import BUILD, ICHNO, build, run
from maps import increment
from sessions import begin, emitter, end, ichno
from stories import (ONE_SHOTS, OTHER_KINDS, SESSION_COMMANDS, LiveServer, Pump, Recorder, Sender,
                     TriggerActions, Viewer, rehearse)
from triggers import add, on
from world import cases

pytestmark = [pytest.mark.once, on_x86_64]

READERS = [
    "print ../trace", "print --json --filter=id>3 ../trace", "print --format=babeltrace ../trace",
    "info ../trace", "info --json ../ctf-2", "report ../trace", "report --json ../trace",
    "report --html=page.html ../trace",
    *(f"export --format={name} -o out ../trace"
      for name in ("perfetto", "chrome", "folded", "csv", "ctf")),
    "export --format=ctf --trace-format=ctf-2 -o out ../trace",
]
LOOKS = ["status", "list --json", "show-maps", "show-maps --json", "export-maps",
         "list-triggers --json"]
# The pump makes over 10,000 allocations as it learns of the kernel's events, and meets a failure
# of any in one way. So only some are failed, and all of its mappings.
PUMP_STEP = 97
CALLS = {PUMP: ("allocation", "mapping", "write"), LIVE_SERVER: ("allocation",)}


def fail_each(story, count):
    with Series(f"fail {story}") as series:
        for call in CALLS.get(story.who, ("allocation", "write")):
            total = rehearse(story, call).met
            assert total
            step = PUMP_STEP if (story.who, call) == (PUMP, "allocation") else 1
            numbers = sorted(sample(range(total, 0, -step), count, f"{story} {call}"))
            series.title += f", {len(numbers)} of {total} {call}s"
            while numbers:
                series.attempt(story, Fault(story.who, "fail", call, nth=numbers.pop(0),
                                            later=numbers))


@pytest.mark.parametrize("story", cases([
    Recorder(), *sample(SESSION_COMMANDS, 4, 1), *sample(ONE_SHOTS, 2, 1),
    *sample([Recorder("relayed"), Recorder("live"), *OTHER_KINDS], 0, 1)]))
def test_recording(story):
    fail_each(story, 2)


@pytest.mark.parametrize("story", cases([TriggerActions(), Sender(),
                                         *sample([LiveServer(), Pump()], 0, 1)]))
def test_serving(story):
    fail_each(story, 1)


def test_a_session_goes_on_after_a_clear_that_fails_at_any_write():
    begin()
    failed = 0
    with emitter() as program:
        for nth in itertools.count(1):
            program.emit()
            fault = Fault(COMMAND, "fail", "write", nth=nth)
            if ichno("clear", env=fault.armed_environment(), check=False).returncode:
                failed += 1
                ichno("stop")
                ichno("start")
            if not fault.struck:
                break
        last = program.emit(2)
    assert failed and end().numbered()[0] == last


@pytest.mark.parametrize("command", READERS)
def test_reading(command):
    if "../trace" in command:
        run(ICHNO, "record", "-o", "trace", "-g", BUILD / "examples/server", 8)
    else:
        run(ICHNO, "record", "-o", "ctf-2", "--trace-format=ctf-2", build("writers.c"), "plain", 9)
    fail_each(Viewer(*command.split()), 3)


@pytest.mark.parametrize("command", sample(LOOKS, 2, 1))
def test_looking(command):
    begin()
    ichno("add-map-channel", "m")
    add("t", *on("test:n"), *increment("{n}", session="trace"))
    run(build("writers.c"), "plain", 3)
    ichno("stop")
    fail_each(Viewer(*command.split()), 4)
