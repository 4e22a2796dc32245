"""Measures ichno beside LTTng. The two take turns, and each ratio compares neighbouring runs."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import adapted
import counting
import kernel
import live
import reading
import scraping
import sessions
import streaming
import triggers
from tracers import BenchError, Ichno, Lttng, Recording, Setup, Tracer, run, start_up_us

ATTEMPTS = 4
# Times the rounds, for a row whose bound is within the drift of a shared machine.
CLOSE_ROUNDS = 3
BARE = Setup(blocking=True, contexts=())


@dataclass
class Row:
    """ichno's figure and its peer's, for each round, and the bound on their ratio."""

    label: str
    unit: str
    peer: str
    pairs: list[tuple[float, float]]
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        ratio = median(ours / theirs for ours, theirs in self.pairs)
        verdict = ""
        if self.at_most is not None:
            verdict = f"<= {self.at_most:<6.4g} {'met' if ratio <= self.at_most else 'MISSED'}"
        if self.at_least is not None:
            verdict = f">= {self.at_least:<6.4g} {'met' if ratio >= self.at_least else 'MISSED'}"
        ours, theirs = (median(column) for column in zip(*self.pairs))
        return (f"{self.label:<36}{ours:>9.2f} {theirs:>8.2f} {self.unit:<6}{self.peer:<15}"
                f"{ratio:>7.3f}  {verdict}").rstrip()


class Bench:
    """Each group of rows is a method. `scale` shrinks every run, to try the harness itself."""

    def __init__(self, build: Path, scratch: Path, rounds: int, scale: float) -> None:
        self.ichno = Ichno(build, scratch)
        self.lttng = Lttng(build, scratch)
        self.adapted = adapted.Adapted(build, scratch)
        self.bare = build / "bench/workload-nothing"
        self.probed = build / "bench/workload-usdt"
        self.installed = build / "prefix/bin/ichno"
        self.rounds = rounds
        self.scale = scale

    def count(self, events: int) -> int:
        return max(int(events * self.scale) // 400 * 400, 400)

    def in_turn(self, measure: Callable[[Tracer], dict[str, float]], ours: Ichno | None = None,
                times: int = 1) -> list[tuple[dict[str, float], dict[str, float]]]:
        pairs = []
        for number in range(times * self.rounds):
            order: list[Tracer] = [ours or self.ichno, self.lttng]
            results = {tracer.name: measure(tracer) for tracer in order[::-1 if number % 2 else 1]}
            pairs.append((results[self.ichno.name], results[self.lttng.name]))
        return pairs

    def whole(self, tracer: Tracer, kind: str, warm: int, timed: int,
              setup: Setup = Setup()) -> Recording:
        """A run in which every event was recorded. A dropped event is cheap, so none counts."""
        warm, timed = self.count(warm) if warm else 0, self.count(timed)
        for _ in range(ATTEMPTS):
            recording = tracer.record([kind, warm, timed], setup)
            if recording.events == warm + timed:
                return recording
            print(f"({tracer.name} kept {recording.events} of {warm + timed}; run again)",
                  file=sys.stderr)
        raise BenchError(f"{tracer.name} lost events in {ATTEMPTS} runs of '{kind}'")

    def idle(self) -> Iterator[Row]:
        """Run with no daemon, where LTTng starts fastest."""
        pairs = self.in_turn(lambda tracer: dict(
            json.loads(run(tracer.workload, "ints", 0, self.count(200_000_000)))))
        yield Row("event that is off", "ns", "LTTng", figures(pairs), at_most=1.5)
        added = self.in_turn(lambda tracer: {"us": median(
            start_up_us(tracer.workload) - start_up_us(self.bare) for _ in range(100))})
        yield Row("start-up added, nobody tracing", "us", "LTTng", figures(added, "us"),
                  at_most=1 / 4)

    def events(self) -> Iterator[Row]:
        """The warm-up goes once round the buffer, so that neither tracer is faulting pages in."""
        pairs = self.in_turn(lambda tracer: self.whole(tracer, "ints", 2_000_000, 1_000_000).result)
        yield Row("two integers", "ns", "LTTng", figures(pairs), at_most=1 / 6)
        yield Row("two integers", "ns", "counter read",
                  [(ours["ns"], ours["counter_ns"]) for ours, _ in pairs], at_most=1.15)
        pairs = self.in_turn(lambda tracer: self.whole(tracer, "tail", 2_000_000, 500_000).result,
                             times=CLOSE_ROUNDS)
        yield Row("two integers, 99.9th percentile", "ns", "LTTng", figures(pairs), at_most=1 / 5)
        yield Row("two integers, 99.9th percentile", "ns", "counter read",
                  [(ours["ns"], max(ours["counter_ns"], 1)) for ours, _ in pairs])
        pairs = self.in_turn(lambda tracer: self.whole(tracer, "text", 1_000_000, 500_000).result)
        yield Row("integer and 30-byte string", "ns", "LTTng", figures(pairs), at_most=1 / 5)
        pairs = self.in_turn(lambda tracer: self.whole(tracer, "ints", 0, 1_000_000).result)
        yield Row("two integers, first use of a buffer", "ns", "LTTng", figures(pairs))

    def threads(self) -> Iterator[Row]:
        """The warm-up of each goes once round its CPU's buffer."""
        warm, timed = self.count(1_200_000), self.count(500_000)
        runs = [self.ichno.record(["pair", warm, timed], Setup(blocking=True))
                for _ in range(self.rounds)]
        if any(each.events != 1 + 2 * warm + 4 * timed for each in runs):  # 1 names a thread
            raise BenchError("the run with two threads was not recorded whole")
        yield Row("two threads on two CPUs, the slower", "ns", "one alone",
                  [(each.result["ns"], each.result["alone_ns"]) for each in runs], at_most=1.1)

    def rejected(self, tracer: Tracer, kind: str, expression: str, kept: int) -> dict[str, float]:
        recording = tracer.record([kind, 0, self.count(10_000_000)], Setup(filter=expression))
        if not recording.result["on"] or recording.events != kept:
            raise BenchError(f"{tracer.name} kept {recording.events} by '{expression}'")
        return recording.result

    def filters(self) -> Iterator[Row]:
        """The patterns fail at the string's 11th byte, and only after a search of all 30."""
        for kind, expression, kept in (("ints", "b == 300", 1), ("text", 's == "0123456789x*"', 0),
                                       ("text", 's == "*stu*"', 0)):
            pairs = self.in_turn(lambda tracer: self.rejected(tracer, kind, expression, kept))
            yield Row(f"rejected by {expression}", "ns", "LTTng", figures(pairs), at_most=1 / 3)

    def adapter(self) -> Iterator[Row]:
        """Both tracers run the same binary, which was built for LTTng-UST."""
        pairs = self.in_turn(lambda tracer: self.whole(tracer, "ints", 2_000_000, 1_000_000).result,
                             self.adapted)
        yield Row("LTTng's binary: two integers", "ns", "LTTng", figures(pairs), at_most=1 / 4)
        pairs = self.in_turn(lambda tracer: self.rejected(tracer, "ints", "b == 300", 1),
                             self.adapted)
        yield Row("LTTng's binary: rejected", "ns", "LTTng", figures(pairs), at_most=1)
        pairs = self.in_turn(lambda tracer: {"us": adapted.added_start_up_us(
            tracer, self.bare, max(int(50 * self.scale), 3))}, self.adapted)
        yield Row("LTTng's binary: start-up, traced", "us", "LTTng", figures(pairs, "us"),
                  at_most=1 / 2)

    def contexts(self) -> Iterator[Row]:
        for names, bound in (("vpid, vtid, procname", 1 / 6), ("perf:thread:page-fault", 0.6)):
            setup = Setup(contexts=tuple(names.split(", ")))
            pairs = self.in_turn(
                lambda tracer: self.whole(tracer, "ints", 1_200_000, 400_000, setup).result)
            yield Row(f"with {names}", "ns", "LTTng", figures(pairs), at_most=bound)

    def counters(self) -> Iterator[Row]:
        """bpftrace needs root, so its row is there only for root."""
        hits = self.count(50_000_000)
        fixed, keyed, probed = [], [], []
        for _ in range(self.rounds):
            fixed.append(counting.with_ichno(self.ichno, "ints", hits))
            keyed.append(counting.with_ichno(self.ichno, "keys", hits, "--by", "a"))
            if os.geteuid() == 0:
                probed.append(counting.with_bpftrace(self.probed, self.count(400_000)))
        yield Row("hit on a fixed key", "ns", "counter read",
                  [(each["ns"], each["counter_ns"]) for each in fixed], at_most=0.4)
        if probed:
            yield Row("hit on a fixed key", "ns", "bpftrace", figures(list(zip(fixed, probed))),
                      at_most=1 / 100)
        yield Row("hit keyed by an integer field", "ns", "a fixed key",
                  figures(list(zip(keyed, fixed))), at_most=3)

    def kernel(self) -> Iterator[Row]:
        """These rows are there only for root."""
        if os.geteuid() != 0:
            return
        pairs = self.in_turn(lambda tracer: kernel.copy_bytes(
            self.ichno, tracer is not self.ichno, self.count(500_000)))
        yield Row("system call, recorded", "ns", "perf", figures(pairs), at_most=1)
        yield Row("system calls' events kept", "%", "perf", figures(pairs, "kept"), at_least=1)
        yield Row("system call's event on disk", "bytes", "perf", figures(pairs, "bytes"),
                  at_most=1 / 2)
        pairs = self.in_turn(lambda tracer: kernel.record(
            self.ichno, tracer is not self.ichno, "scheduler", "true"))
        yield Row("recording true, scheduler events", "ms", "perf", figures(pairs, "ms"),
                  at_most=1 / 2)

    def sessions(self) -> Iterator[Row]:
        processes = max(int(500 * self.scale), 2)
        times = sessions.start_ms(self.ichno, processes, self.rounds)
        yield Row(f"start, with {processes} processes", "ms", "the target",
                  [(time, 50) for time in times], at_most=1)
        cycles = max(int(1000 * self.scale), 10)
        late, early = sessions.footprints(self.ichno, cycles)
        yield Row(f"mappings after {cycles} sessions", "", f"after {cycles // 10}",
                  [(late.mappings, early.mappings)], at_most=1)
        yield Row(f"private memory after {cycles} sessions", "KiB", f"after {cycles // 10}",
                  [(late.private_kib, early.private_kib)], at_most=1)

    def scrapers(self) -> Iterator[Row]:
        warm, timed = self.count(1_200_000), self.count(1_000_000)
        with scraping.endpoint(self.ichno, self.installed) as port:
            runs = [{each: scraping.record(self.ichno, each, warm, timed)
                     for each in (port, None)[::-1 if number % 2 else 1]}
                    for number in range(CLOSE_ROUNDS * self.rounds)]
        yield Row("two integers, scrapers stalled", "ns", "no scraper",
                  [(each[port].result["ns"], each[None].result["ns"]) for each in runs],
                  at_most=1.05)
        yield Row("events on disk, scrapers stalled", "k", "no scraper",
                  [(each[port].events / 1000, each[None].events / 1000) for each in runs],
                  at_least=1)

    def triggers(self) -> Iterator[Row]:
        times = triggers.snapshot_ms(self.ichno, 3 * self.rounds)
        yield Row("from an event to its snapshot's copy", "ms", "the target",
                  [(time, 10) for time in times], at_most=1)

    def sustained(self) -> Iterator[Row]:
        """Both block when full and add no context, and each run is many times its buffer."""
        counts = {self.ichno.name: 20_000_000, self.lttng.name: 10_000_000}
        pairs = self.in_turn(lambda tracer: {
            "rate": 1000 / self.whole(tracer, "ints", 0, counts[tracer.name], BARE).result["ns"]})
        yield Row("sustained, lossless, to disk", "M/s", "LTTng", figures(pairs, "rate"),
                  at_least=4)
        rate, seconds = self.count(5_000_000), max(int(5 * self.scale), 1)
        paced = self.ichno.record(["paced", rate, seconds])
        if self.scale >= 1 and paced.result["seconds"] > 1.01 * seconds:
            raise BenchError("the workload could not keep up its rate")
        yield Row(f"kept of {rate / 1e6:g} M/s for {seconds} s, defaults", "M", "emitted",
                  [(paced.events / 1e6, rate * seconds / 1e6)], at_least=1)

    def live(self) -> Iterator[Row]:
        bursts, rounds = max(int(20 * self.scale), 2), range(self.rounds)
        for delay in (100, 10):
            yield Row(f"to a live viewer, delay {delay} ms", "ms", "the target",
                      [(live.slowest_ms(self.ichno, delay, bursts), delay + 50) for _ in rounds],
                      at_most=1)
        warm, timed = self.count(2_000_000), self.count(1_000_000)
        runs = [{stalled: live.record(self.ichno, stalled, warm, timed)
                 for stalled in (number % 2 == 0, number % 2 != 0)} for number in rounds]
        yield Row("two integers, with a stalled viewer", "ns", "not live",
                  [(each[True].result["ns"], each[False].result["ns"]) for each in runs],
                  at_most=1.1)
        yield Row("on disk, with a stalled viewer", "M", "not live",
                  [(each[True].events / 1e6, each[False].events / 1e6) for each in runs],
                  at_least=1)

    def streaming(self) -> Iterator[Row]:
        """Both block when full and add no context, and each run is many times its buffer."""
        counts = {self.ichno.name: self.count(20_000_000), self.lttng.name: self.count(6_000_000)}
        output = self.ichno.trace
        with streaming.relay(output) as url:
            pairs = self.in_turn(lambda tracer: {
                "rate": streaming.events_a_second(tracer, url, output, counts[tracer.name]) / 1e6})
        yield Row("sustained, lossless, to a relay", "M/s", "LTTng", figures(pairs, "rate"),
                  at_least=3)

    def size(self) -> Iterator[Row]:
        """The bytes include the packets' headers, which is why 16 is allowed 0.1% more."""
        ours = self.whole(self.ichno, "ints", 0, 4_000_000, BARE)
        yield Row("on disk, without contexts", "bytes", "the target",
                  [(ours.stream_bytes / ours.events, 16)], at_most=1.001)
        threads = self.count(10_000)
        many, one = (self.ichno.ring_memory(n, threads * 400) / 2**20 for n in (threads, 1))
        yield Row(f"ring memory, {threads} threads", "MiB", "one thread", [(many, one)], at_most=1)

    def printing(self) -> Iterator[Row]:
        events, ichno = self.count(2_000_000), self.ichno.command
        with reading.trace_of(self.ichno, "printed", "text", 0, events) as trace:
            for label, ours, theirs, bound in (
                    ("decoding every event", ["info"], "-o dummy", 1 / 10),
                    ("reporting", ["report"], "-o dummy", 1 / 10),
                    ("printing text", ["print"], "", 1 / 8),
                    ("printing JSON", ["print", "--json"], "", 1 / 8),
                    ("printing babeltrace2's lines", ["print", "--format=babeltrace"], "", 1 / 8)):
                pairs = [(reading.seconds(ichno, *ours, trace) * 1e9 / events,
                          reading.seconds("babeltrace2", *theirs.split(), trace) * 1e9 / events)
                         for _ in range(self.rounds)]
                yield Row(label, "ns", "babeltrace2", pairs, at_most=bound)

    def spans(self) -> Iterator[Row]:
        """The example server emits four events a request, two of them a span's."""
        requests, ichno = self.count(1_000_000), self.ichno.command
        for label, options, bound in (("reporting on the example server", "", 1 / 10),
                                      ("the same, a stack on every event", "-g", None)):
            with reading.trace_of_server(self.ichno, requests, *options.split()) as trace:
                pairs = [(reading.seconds(ichno, "report", trace) * 1e9 / (4 * requests),
                          reading.seconds("babeltrace2", "-o", "dummy", trace) * 1e9
                          / (4 * requests)) for _ in range(self.rounds)]
                yield Row(label, "ns", "babeltrace2", pairs, at_most=bound)

    def scaling(self) -> Iterator[Row]:
        """The larger trace has 2 GB. A 500th of it stands for a second of a long recording."""
        events, ichno, rounds = self.count(10_000_000), self.ichno.command, range(self.rounds)
        with (reading.trace_of(self.ichno, "small", "ints", 0, events) as small,
              reading.trace_of(self.ichno, "large", "ints", 0, 10 * events) as large):
            middle = reading.middle(self.ichno, large, 1 / 500)
            yield Row("printing a 500th, from the middle", "ms", "printing all",
                      [(reading.seconds(ichno, "print", *middle, large) * 1000,
                        reading.seconds(ichno, "print", large) * 1000) for _ in rounds],
                      at_most=1 / 100)
            yield Row("reading ten times the events", "ms", "a tenth",
                      [(reading.seconds(ichno, "info", large) * 1000,
                        reading.seconds(ichno, "info", small) * 1000) for _ in rounds], at_most=11)
            yield Row("memory for reading them", "MiB", "the target",
                      [(reading.peak_mib(ichno, "info", large), 256)], at_most=1)
            yield Row("reporting on ten times the events", "ms", "a tenth",
                      [(reading.seconds(ichno, "report", large) * 1000,
                        reading.seconds(ichno, "report", small) * 1000) for _ in rounds],
                      at_most=11)
            yield Row("memory for reporting on them", "MiB", "the target",
                      [(reading.peak_mib(ichno, "report", large), 256)], at_most=1)


def figures(pairs: list[tuple[dict[str, float], dict[str, float]]],
            key: str = "ns") -> list[tuple[float, float]]:
    return [(ours[key], theirs[key]) for ours, theirs in pairs]


# Each group of rows, and whether it needs LTTng's daemon.
GROUPS = {"idle": False, "events": True, "threads": False, "adapter": True,
          "filters": True, "contexts": True, "sustained": True,
          "size": False, "sessions": False, "counters": False, "triggers": False, "kernel": False,
          "printing": False, "spans": False, "scaling": False,
          "scrapers": False, "live": False, "streaming": True}


def report(bench: Bench, groups: list[str]) -> None:
    print(f"{'':<36}{'ichno':>9}{'peer':>9} {'':<6}{'peer is':<15}{'ratio':>7}  target")
    for group in groups:
        rows: Iterator[Row] = getattr(bench, group)()
        if GROUPS[group]:
            with bench.lttng.daemon():
                rows = iter(list(rows))
        for row in rows:
            print(row, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="Meson's build directory")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--scale", type=float, default=1, help="shrink every run by this factor")
    parser.add_argument("--only", action="append", choices=GROUPS, help="measure this group")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    # The traces go beside the build, on a real disk; /tmp may be memory.
    with (tempfile.TemporaryDirectory(dir=build) as scratch,
          tempfile.TemporaryDirectory(dir="/dev/shm") as runtime,
          tempfile.TemporaryDirectory() as home):
        os.environ.update(ICHNO_DIR=runtime, ICHNO_HOME=scratch, LTTNG_HOME=home,
                          LTTNG_UST_REGISTER_TIMEOUT="-1")
        try:
            report(Bench(build, Path(scratch), arguments.rounds, arguments.scale),
                   arguments.only or list(GROUPS))
        except BenchError as error:
            print(f"bench: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
