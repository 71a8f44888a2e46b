"""`sparing explore` as a process: how it starts and ends, and what it refuses."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from browsers import until
from explorer import serving, typed

from strategies.explore.app import MAX_REQUEST_BYTES, MAX_STEPS

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server():
    with serving("paper", "--port", "0") as server:
        yield server


def test_it_listens_on_this_machine_alone_and_says_where(server):
    assert server.url == f"http://127.0.0.1:{server.port}/"
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [s.laddr for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", server.port)]
    policy = server.request("GET", "/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:{port}"}, 200),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "example.test:{port}"}, 403),
        ({"Host": "example.test:{port}", "Origin": "http://example.test:{port}"}, 403),
        ({"Host": "127.0.0.1"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(server, headers, status):
    headers = {name: value.format(port=server.port) for name, value in headers.items()}
    assert server.request("GET", "/", None, headers).status == status
    assert server.request("POST", "/form", "{}", JSON | headers).status == status


def test_malformed_and_oversized_requests_are_refused(server):
    assert server.request("POST", "/form", "{}", {"Content-Type": "text/plain"}).status == 415
    for body in ("", "[]", "[" * 5000, '{"steps": [1]}', '{"format": "../x"}'):
        assert server.request("POST", "/form", body, JSON).status == 400
    assert server.post("/form", steps=typed({"name": "x"}) * (MAX_STEPS + 1)).status == 400
    too_long = JSON | {"Content-Length": str(MAX_REQUEST_BYTES + 1)}
    assert server.request("POST", "/form", None, too_long).status == 413


def test_no_request_names_a_file_or_a_preset(server, tmp_path):
    for path in ("/../app.py", "/..%2Fapp.py", "/assets/page.js", "/app.py"):
        assert server.request("GET", path).status == 404
    assert server.post("/form", scenario="site").status == 400
    assert server.post("/form", steps="site").status == 400
    assert server.post("/report", path=str(tmp_path / "report.html")).status == 400
    assert not list(tmp_path.iterdir())


def test_the_products_limits_hold(server):
    for path in ("/form", "/ranking", "/map", "/report"):
        answer = server.ask(path, steps=typed({"cluster.zones": "1000000"}))
        assert answer["error"] == "cluster.zones = 1000000: the limit is 100,000"


def test_a_port_in_use_is_a_clear_error(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(f"explore paper --port {port}", code=2)
    assert f"--port {port}: cannot listen there" in result.stderr
    assert result.stdout == ""


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C to a process group")
def test_ctrl_c_during_a_report_leaves_nothing_behind(tmp_path):
    options = {"stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # In case it is ignored here.
    try:
        with ThreadPoolExecutor() as threads, serving("site", process_group=0, **options) as server:
            threads.submit(server.post, "/report")
            until(lambda: list(tmp_path.iterdir()), "the report to start")
            workers = psutil.Process(server.process.pid).children(recursive=True)
            os.killpg(server.process.pid, signal.SIGINT)
            # Workers share the server's standard error, so it closes only when all have ended.
            assert server.process.communicate(timeout=60) == ("", "Press Ctrl-C to stop.\n")
            assert server.process.returncode == 130
    finally:
        signal.signal(signal.SIGINT, usual)
    assert workers
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_a_slow_map_comes_coarse_first_and_holds_up_nothing():
    with serving("site") as server, ThreadPoolExecutor() as threads:
        assert server.ask("/map", serial=1)["coarse"]
        slow = threads.submit(server.post, "/map", serial=2, finer_than=1000)
        plain = [{"do": "off", "key": name} for name in ("pipeline", "storms", "phases")]
        assert "headline" in server.ask("/ranking", serial=3, steps=plain)
        assert not slow.done()
        assert "image" in server.ask("/map", serial=4, steps=plain)
        assert json.loads(slow.result().content) == {"superseded": True}
