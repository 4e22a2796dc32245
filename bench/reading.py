"""Times `ichno print`, `info` and `report` beside babeltrace2, on traces of the workload."""

from __future__ import annotations

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tracers import BenchError, Ichno, Word, run


@contextmanager
def recorded(ichno: Ichno, name: str, *words: Word) -> Iterator[Path]:
    trace = ichno.trace.with_name(name)
    ichno.control("record", "--blocking", "-o", trace, *words)
    try:
        yield trace
    finally:
        shutil.rmtree(trace)


def trace_of(ichno: Ichno, name: str, *workload: Word) -> AbstractContextManager[Path]:
    return recorded(ichno, name, "-e", "bench:*", "--", ichno.workload, *workload)


def trace_of_server(ichno: Ichno, requests: int, *options: Word) -> AbstractContextManager[Path]:
    return recorded(ichno, "served", "-e", "server:*", *options, "--",
                    ichno.command.parents[1] / "examples/server", requests)


def seconds(*words: Word) -> float:
    """From start to exit, with the output thrown away."""
    start = time.perf_counter()
    if subprocess.run([str(word) for word in words], stdout=subprocess.DEVNULL).returncode:
        raise BenchError(f"{words[0]} {words[1]} failed")
    return time.perf_counter() - start


def peak_mib(*words: Word) -> float:
    """GNU time is the parent, since a child of Python's starts with Python's peak."""
    command = ["/usr/bin/time", "-f", "%M", *(str(word) for word in words)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr) / 1024


def middle(ichno: Ichno, trace: Path, share: float) -> list[Word]:
    """Options for the range in the middle that has this share of the trace's time."""
    info = json.loads(run(ichno.command, "info", "--json", trace))
    begin = info["first_ns"] + info["duration_ns"] // 2
    options: list[Word] = [f"--begin=@{begin}",
                           f"--end=@{begin + int(info['duration_ns'] * share)}"]
    return options
