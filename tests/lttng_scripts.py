"""Runs one script of `lttng` commands under the real LTTng, or under ichno, and compares them."""

import os
import re
from collections import namedtuple
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, ICHNO, ROOT, fetched, run
from lttng_daemon import WITH_DAEMON

PRIVATE = BUILD / "prefix/lib/ichno/lttng"
LTTNG = PRIVATE / "lttng"

# Both take the same words. Naming a group that does not exist keeps a user away from root's daemon.
PROLOGUE = """
trap 'lttng -qn -g ichno-test destroy -a' EXIT
step() { n=steps/$1; shift; lttng -n -g ichno-test $MI "$@" >$n.out 2>$n.err; echo $? >$n; }
"""

# How many of these there are depends on the time that LTTng's daemons take.
PROGRESS = re.compile(r"^(Waiting for [^\n]*\n|Destroying session \w+\.*\n?)", re.M)
TIME = re.compile(r"\d{8}[T-]\d{6}([+-]\d{4})?")

Step = namedtuple("Step", "command status stdout stderr")


def lttng(*words, **options):
    return run(LTTNG, *words, **options)


def run_script(script, tracer, home, **variables):
    """Beside that tracer's lttng-sessiond."""
    variables.update(LTTNG_HOME=home, PWD=home)
    launcher = [ICHNO, "run", "--"] if tracer == "ichno" else [ROOT / "scripts/apart"]
    run(*launcher, *WITH_DAEMON, "sh", "-c", PROLOGUE + script, cwd=home,
        env={**os.environ, **{name: str(value) for name, value in variables.items()}})


def play(script, tracer, xml=False, **variables):
    """Returns a Step for each line that starts with `lttng `. Its home is a new directory."""
    home = Path(f"{tracer}-{'xml' if xml else 'text'}").resolve()
    (home / "steps").mkdir(parents=True)
    lines = script.replace("\\\n", "").strip().splitlines()
    commands = {n: line for n, line in enumerate(lines) if line.startswith("lttng ")}
    text = "\n".join(f"step {n} {line[6:]}" if n in commands else line
                     for n, line in enumerate(lines))
    run_script(text, tracer, home, MI="--mi=xml" if xml else "", **variables)

    def read(name):
        text = (home / "steps" / name).read_text().replace(str(home), "HOME")
        text = re.sub(r"/proc/\d+/fd/9", "HOME", text)  # see scripts/apart
        return TIME.sub("TIME", re.sub(r"(HOME/[\w/]+)/(?=\n|<)", r"\1", text))

    return [Step(line, int(read(str(n))), read(f"{n}.out"), read(f"{n}.err"))
            for n, line in commands.items()]


def validate(*documents):
    folder = fetched("lttng-mi", "fetch-mi-schema")
    paths = [Path(f"document-{i}.xml") for i in range(len(documents))]
    for path, document in zip(paths, documents):
        path.write_text(document)
    run("xmllint", "--noout", "--quiet", "--nonet", "--schema", folder / "mi.xsd", *paths)


def parse(document):
    root = ElementTree.fromstring(document)
    for element in root.iter():
        element.tag = element.tag.split("}")[1]
    return root


def leaves(element, above=""):
    """Every value with its path, in which an element that has a name is known by it."""
    name = element.findtext("name")
    path = f"{above}/{element.tag}" + (f"[{name}]" if name else "")
    if element.tag == "description":
        return [path]
    if not len(element):
        return [f"{path}={element.text or ''}"]
    return sorted(leaf for child in element for leaf in leaves(child, path))


def lines_of(step):
    """LTTng lists in the order of its hash tables, which `# unordered` allows for."""
    lines = PROGRESS.sub("", step.stdout).splitlines()
    if step.command.startswith("lttng destroy"):
        return [line for line in lines if line]
    return sorted(lines) if "# unordered" in step.command else lines


def compare(script, mend=lambda document: document, **variables):
    """Holds ichno to LTTng's statuses, lines and XML. `mend` corrects the last."""
    for xml in (False, True):
        ours, theirs = (play(script, tracer, xml, **variables) for tracer in ("ichno", "lttng"))
        for our, their in zip(ours, theirs):
            context = our.command, our.stderr, their.stderr
            assert our.status == their.status or "# fails" in our.command, context
            if our.status or "# fails" in our.command:
                assert our.status and our.stderr, context
                assert their.status or xml, context
                assert not (xml and our.stdout) or parse(our.stdout).findtext("success") == "false"
            elif xml and our.stdout.startswith("<?xml"):
                assert leaves(parse(our.stdout)) == leaves(parse(mend(their.stdout))), context
            else:
                assert lines_of(our) == lines_of(their), context
    validate(*(step.stdout for step in ours if step.stdout.startswith("<?xml")))
