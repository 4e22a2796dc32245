"""The demo and the benchmark, so that neither can rot."""

import os
import re
from pathlib import Path

import pytest

from harness import BUILD, PLAIN_BUILD, ROOT, Trace, run


def test_the_demo_records_every_request():
    output = run(ROOT / "examples/demo", BUILD, "trace", 2000).stdout
    assert "served 2000 requests" in output and "server:request_begin" in output
    assert "server:request takes" in output
    assert output.splitlines()[-1] == os.path.abspath("trace.html")
    assert '"name":"server:request","count":2000,' in Path("trace.html").read_text()
    trace = Trace("trace/ust")
    for name in ("server:request_begin", "server:request_end", "server:reply"):
        assert sorted(event.fields["id"] for event in trace.named(name)) == list(range(2000))
    assert len(trace.named("ichno:thread")) > 4


@pytest.mark.once
def test_the_benchmark_runs_both_tracers_and_fills_every_row():
    output = run(ROOT / "scripts/apart", "/usr/bin/python3", ROOT / "bench/bench.py", PLAIN_BUILD,
                 "--rounds=1", "--scale=0.01", timeout=300).stdout
    rows = output.splitlines()[1:]
    assert len(rows) == 46 + 5 * (os.geteuid() == 0)
    # A difference of two times can have either sign.
    assert all(re.search(r"\d\.\d\d +-?\d+\.\d\d .* -?\d+\.\d{3}", row) for row in rows)


@pytest.mark.once
def test_the_layer_check_names_each_wrong_dependency():
    files = {"docs/architecture.md": "## Source layout\n| `src/a/` | | libc only |\n"
                                     "| `src/b/` | | zstd |\n| `src/gone/` | | |\n",
             "src/a/a.h": '#include "b/b.h"', "src/b/b.h": '#include "a/a.h"', "src/new/c.c": ""}
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    done = run(ROOT / "scripts/check_layers.py", ".", check=False)
    assert (done.returncode, done.stderr.splitlines()) == (1, [
        "src/gone/ is in the table, but not in the tree",
        "src/a/a.h: b/b.h is not for code that runs in traced programs",
        "src/b/b.h: a/a.h lies above it in the table",
        "src/new/c.c: its folder is not in the table"])


@pytest.mark.once
def test_the_docs_name_tests_and_pages_that_exist():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/promises.md").read_text())
    assert len(named) > 30 and [name for name in named if f"def {name}(" not in tests] == []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w/.-]*\.md|)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / (name or page.name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {name}#{anchor}"
