import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("ctf2_decoding", "guest", "harness", "kinds", "relays", "sessions",
                               "stacks", "stories", "traces", "triggers", "ust_programs", "viewers",
                               "world")

from guest import outcome  # noqa: E402, F401
from harness import ICHNO  # noqa: E402
from relays import proxy, relay  # noqa: E402, F401
from viewers import port  # noqa: E402, F401


# A shell's background job ignores these, and so would the programs that tests press Ctrl-C on.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def runtime(tmp_path, monkeypatch):
    """Each test has a directory to work in, and a private runtime directory."""
    path = Path(tempfile.mkdtemp(prefix="ichno-test-", dir="/dev/shm"))
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("ICHNO_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ICHNO_DIR", str(path))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("ICHNO_HOME", str(tmp_path))
    yield path
    if (path / "sessions/ichno-triggers").exists():
        subprocess.run([ICHNO, "remove-trigger", "--all"], env={"ICHNO_DIR": path},
                       capture_output=True)
    if any(path.glob("sessions/[!.]*")):
        subprocess.run([ICHNO, "destroy", "--all"], env={"ICHNO_DIR": path}, capture_output=True)
    shutil.rmtree(path)


@pytest.fixture(params=["rseq", "lock"])
def commit(request, monkeypatch):
    """Runs a test on both ways of committing an event."""
    if request.param == "lock":
        monkeypatch.setenv("ICHNO_RSEQ", "0")
    return request.param


@pytest.fixture
def namespaces():
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
        pytest.skip("this user may not create user namespaces")
