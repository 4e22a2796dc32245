"""`ichno metrics`, as Prometheus and its promtool see it."""

import http.client
import json
import os
import re
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import pytest

import traces
from harness import ICHNO, fetched, finish, run, start, wait_until
from maps import counted, increment, lines, on_event
from recorders import recorder_paused
from sessions import begin, emitter, ichno, refused, status
from viewers import free_port

KEYS = {b'a"b\\c\nd} 1': 'a"b\\c\nd} 1', b"": "", "é\ufffd".encode(): "é\ufffd",
        b"\xc3\xa9\xff": "é\ufffd", b"\xc3\xa9\xfe": "é\ufffd", b"\x1b[2J\r": "\ufffd[2J\ufffd"}


@pytest.fixture(scope="module")
def prometheus():
    return fetched("prometheus", "fetch-prometheus")


def samples(name, **labels):
    return [each for each in traces.parse(ichno("metrics", "--json").stdout)
            if each["name"] == name and labels.items() <= each["labels"].items()]


def value(name, **labels):
    found, = samples(name, **labels)
    return found["value"]


def count_texts(keys):
    run(*counted("texts"), input=lines(key.hex() for key in keys))


@pytest.fixture
def maps():
    """Key number n of KEYS has n hits, and every kind of measure shares the key v."""
    ichno("create", "s", "--no-output")
    ichno("add-map-channel", "--type=user", f"--max-key-count={len(KEYS)}", "texts")
    ichno("add-map-channel", "--type=user", "m")
    ichno("add-trigger", *on_event("test:text"), *increment("{text}", channel="texts"))
    ichno("add-trigger", *on_event("test:value"), *increment("v"), *increment("v", "--sum=whole"),
          *increment("v", "--sum=real"), *increment("v", "--hist=whole"),
          *increment("v", "--hist=whole", "--hist-range=0..20", "--hist-step=10"),
          *increment("v", "--hist=real", "--hist-range=0..20", "--hist-step=10"),
          *increment("v", "--hist=whole", f"--hist-range={2**60}..{2**60 + 512}", "--hist-step=1"))
    ichno("start")
    count_texts([key for n, key in enumerate(KEYS, 1) for _ in range(n)] + [b"one too many"] * 2)
    run(*counted("values"), input=lines([-1, 9.5, 10, 1023, 1024, 2**41]))


def test_maps_become_counters_gauges_and_histograms(maps, prometheus):
    def buckets(**labels):
        return {each["labels"]["le"]: each["value"]
                for each in samples("ichno_values_bucket", **labels)
                if ("type" in each["labels"]) == ("type" in labels)}

    assert value("ichno_hits_total", key="v") == 6
    assert {each["labels"].get("type"): each["value"] for each in samples("ichno_amount")} == {
        None: 2**41 + 2065, "float": 2**41 + 2065.5}
    assert buckets(range="0..20", step="10") == {"-1": 1, "9": 2, "19": 3, "+Inf": 6}
    assert {float(le) + 2**-20: count for le, count in buckets(type="float").items()} == {
        0: 1, 10: 2, 20: 3, float("inf"): 6}
    powers = buckets(range=f"0..{2**40}")
    assert list(powers) == ["-1", *(str(2**n - 1) for n in range(41)), "+Inf"]
    assert [powers[le] for le in ("7", "15", "511", "1023", "2047", "+Inf")] == [1, 3, 3, 4, 5, 6]
    assert [each["value"] for each in samples("ichno_values_count")] == [6] * 4
    assert len(buckets(step="1")) == 4
    assert value("ichno_map_turned_away_total", map="texts", reason="full") == 2
    assert value("ichno_map_keys", map="texts") == len(KEYS)
    assert sorted((each["value"], each["labels"]["key"], each["labels"].get("key_hex"))
                  for each in samples("ichno_hits_total", map="texts")) == [
        (n, shown, None if shown.encode() == key else key.hex())
        for n, (key, shown) in enumerate(KEYS.items(), 1)]
    text = ichno("metrics", "--all-buckets").stdout
    assert 'le="1087"} 5\n' in text
    done = run(prometheus / "promtool", "check", "metrics", input=text)
    assert done.stdout + done.stderr == ""


def test_the_tracers_own_losses(runtime, prometheus):
    begin('q"\\', channel=["--subbuf-size=4k", "--num-subbuf=2"])
    ichno("add-trigger", "--name=unheard", *on_event("db:failure"), "--action=notify")
    with emitter() as program:
        program.each()
        with recorder_paused():
            program.emit(5000)
    assert value("ichno_session_active") == value("ichno_recorder_up") == 1
    wait_until(lambda: value("ichno_notifications_undelivered_total", trigger="unheard",
                             reason="no_watcher") == 1)
    ichno("stop")
    own = {"session": 'q"\\', "channel": "channel0", "domain": "user"}
    lost = value("ichno_events_lost_total", **own)
    assert lost == status()["lost"] > 0 and value("ichno_events_recorded_total") + lost == 5000
    assert value("ichno_session_active") == value("ichno_unreadable") == 0
    run(prometheus / "promtool", "check", "metrics", input=ichno("metrics").stdout)
    (runtime / 'sessions/q"\\/config').write_bytes(b"garbage" * 100)
    assert (value("ichno_sessions"), value("ichno_unreadable")) == (0, 1)


def test_streaming_accounts_for_what_it_spools_and_drops(prometheus, proxy):
    def relayed(name):
        return value(f"ichno_relay_{name}", session="s")

    with ExitStack() as stack:
        ichno("create", "s", f"--set-url={proxy.url}", "--spool-size=64k")
        stack.callback(ichno, "destroy", "--no-wait", "s")
        ichno("enable-event", "test:*")
        ichno("start")
        with emitter() as program:
            program.emit(10)
            wait_until(lambda: (relayed("up"), relayed("sent_events_total")) == (1, 10))
            proxy.cut()
            program.emit(100)
            wait_until(lambda: (relayed("up"), relayed("spooled_events")) == (0, 100))
            program.emit(20000)
        ichno("stop", "--no-wait")
        spooled, dropped = relayed("spooled_events"), relayed("dropped_events_total")
        assert spooled + dropped == 20100 and value("ichno_events_lost_total") == dropped > 0
        assert 0 < relayed("spooled_bytes") and relayed("spool_limit_bytes") == 65536
        run(prometheus / "promtool", "check", "metrics", input=ichno("metrics").stdout)
        proxy.restore()
        wait_until(lambda: relayed("sent_events_total") == 10 + spooled)
        assert relayed("spooled_events") == 0 < relayed("reconnections_total")


@contextmanager
def running(*words):
    """It must end well when it is asked to, with nothing more to say."""
    with start(ICHNO, "metrics", *words) as process:
        try:
            yield process
            process.terminate()
            done = finish(process)
            assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        finally:
            process.kill()


@contextmanager
def endpoint(*words):
    with running("--listen=0", *words) as process:
        yield int(re.fullmatch(r"ichno: serving http://127\.0\.0\.1:(\d+)/metrics, which any user "
                               r"of this machine can read\n", process.stderr.readline())[1])


def get(port, path="/metrics", method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_a_file_is_replaced_whole(maps):
    file = Path("out/ichno.prom")
    file.parent.mkdir()
    assert ichno("metrics", "-o", file, umask=0o022).stdout == ""
    before = ichno("metrics").stdout
    assert (file.read_text(), file.stat().st_mode & 0o777) == (before, 0o644)
    with file.open() as old, running("-o", file, "--interval=10ms") as process:
        count_texts([b""])
        wait_until(lambda: 'key=""} 3\n' in file.read_text())
        assert old.read() == before
        file.parent.rename("away")
        assert "trying again" in process.stderr.readline()
        file.parent.mkdir()
        wait_until(file.exists)
    assert os.listdir("out") == [file.name]
    with endpoint("-o", file, "--interval=10ms"):
        count_texts([b""])
        wait_until(lambda: 'key=""} 4\n' in file.read_text())


def test_refusals():
    os.mkfifo("pipe")
    for words, cause in [(["--listen=65536"], "bad --listen"), (["--listen=web1:80"], "in numbers"),
                         (["--listen=::1:80"], "[::1]:9464"), (["--interval=1s"], "with --output"),
                         (["-o", "x", "--interval=0"], "from 10ms up"), (["s"], "unexpected 's'"),
                         (["--json", "-o", "x"], "only for printing")]:
        refused(["metrics", *words], 2, cause)
    refused(["metrics", "-o", "pipe"], 1, "not a regular file")
    refused(["metrics", "--listen=0", "-o", "none/x"], 1, "none/x", "No such file")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused(["metrics", "-o", "x", f"--listen=localhost:{taken.getsockname()[1]}"], 1, "in use")
    assert os.listdir() == ["pipe"]


def connect(stack, port, request=b""):
    client = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
    with suppress(ConnectionError):
        client.sendall(request)
    return client


def rest_of(client):
    """What comes until the server closes the connection."""
    data = b""
    with suppress(ConnectionError):
        while piece := client.recv(1 << 20):
            data += piece
    return data


def test_a_bad_request_closes_only_its_own_connection():
    with endpoint() as port, ExitStack() as stack:
        expected = (200, ichno("metrics").stdout)
        assert get(port, "/metrics?x=1") == expected and get(port, method="HEAD") == (200, "")
        for path in ("/", "/metrics/../ichno.prom", "/%2e%2e/config", str(Path(__file__))):
            assert get(port, path) == (404, "There is only /metrics.\n")
        assert get(port, method="DELETE")[0] == 405
        for request in (b"\xfe\xff\r\n\r\n", b"GET /metrics HTTP/9.9\r\n\r\n",
                        b"GET /" + b"x" * 17000,
                        b"GET /metrics HTTP/1.0\r\n" + b"A: b\r\n" * 3000 + b"\r\n",
                        b"POST /metrics HTTP/1.0\r\nContent-Length: 99999999999\r\n\r\nx"):
            assert b"ichno_" not in rest_of(connect(stack, port, request))
        idle = [connect(stack, port) for _ in range(100)]
        assert get(port) == expected and rest_of(idle[0]) == b""


@pytest.mark.once
def test_prometheus_scrapes_while_slow_clients_wait_to_be_cut_off(maps, prometheus):
    def query(expression):
        with suppress(ConnectionError):
            code, body = get(api, f"/api/v1/query?query={quote(expression)}&time={scraped}")
            return json.loads(body)["data"]["result"] if code == 200 else []

    def drips():
        with suppress(ConnectionError):
            return dripping.send(b"x")

    with endpoint() as port, ExitStack() as stack:
        dripping, mute = connect(stack, port, b"GET /metrics HTTP/1.0\r\nA: "), connect(stack, port)
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
            "job_name": "ichno", "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}))
        api = free_port()
        server = stack.enter_context(subprocess.Popen(
            [prometheus / "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
             f"--web.listen-address=127.0.0.1:{api}", "--log.level=error"]))
        stack.callback(server.kill)
        wait_until(lambda: not drips())
        assert rest_of(mute) == b""
        # A later scrape may time out, which hides the series from then on.
        scraped = ""
        wait_until(lambda: query("ichno_sessions[1h]"))
        scraped = query("ichno_sessions[1h]")[0]["values"][0][0]
        assert sorted((int(each["value"][1]), each["metric"].get("key", ""))
                      for each in query('ichno_hits_total{map="texts"}')) == list(
            enumerate(KEYS.values(), 1))
        median, = query('histogram_quantile(0.5, ichno_values_bucket{step="10",type=""})')
        assert median["value"][1] == "19"
        stored, = query('count({__name__=~"ichno_.*"})')
        assert int(stored["value"][1]) == ichno("metrics", "--json").stdout.count("\n")
