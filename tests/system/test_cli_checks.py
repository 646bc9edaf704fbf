"""How `ampgw` talks to a query server. tests/amp has what a real one answers."""

import contextlib
import http.server
import json

import pytest
from harness.tools import serve_http

PROJECT = """namespace = "acme"
[datasets.chain]
version = "1.0.0"
raw = { kind = "evm-rpc", network = "mainnet" }
checks.none = { sql = "SELECT * FROM self.logs WHERE false" }
"""


class QueryServer(http.server.BaseHTTPRequestHandler):
    """Every table has a row, and `answer_check` says what the check gives."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        sql = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.tokens.append(self.headers["Authorization"])
        if "WHERE false" in sql:
            self.answer_check(sql)
        else:
            self.send_rows({"block_num": 1})

    def answer_check(self, _sql):
        self.send_rows({"n": 0})

    def send_rows(self, *rows, status=200, whole=True):
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in (json.dumps(row).encode() + b"\n" for row in rows):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
        self.wfile.write(b"0\r\n\r\n" if whole else b"")
        self.close_connection = not whole

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, sim):
    sim.set(blocks_per_second=100000)
    (tmp_path / "amp-project.toml").write_text(PROJECT)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def query_server():
    """Starts one, and gives its URL. `tokens` has what all were sent."""
    with contextlib.ExitStack() as running:

        def start(**methods):
            handler = type("Handler", (QueryServer,), {"tokens": start.tokens, **methods})
            return "http://" + running.enter_context(serve_http(handler))

        start.tokens = []
        yield start


def is_published(sim):
    return bool(sim.request("GET", "/datasets")["datasets"])


FAILURES = {
    "cut off": lambda self, _: self.send_rows(whole=False),
    "cut off: ": lambda self, _: self.send_rows({"n": 0}, whole=False),
    # As a proxy that speaks HTTP/1.0 to Amp passes on a reply that was cut off.
    "no count of rows": lambda self, _: self.send_rows(),
    "500: no such \\u001b": lambda self, _: self.send_rows(
        {"error_message": "no such \x1b"}, status=500
    ),
    "not rows of JSON": lambda self, _: self.send_rows("<html>"),
    'gives 7 rows [CHECK_FAILED]\n    {"a": "\\u001b"}': lambda self, sql: self.send_rows(
        {"n": 7} if "count(*)" in sql else {"a": "\x1b"}
    ),
}


def test_only_a_whole_count_of_zero_publishes(ampgw, sim, query_server):
    for said, answer in FAILURES.items():
        ran = ampgw.run("apply --yes --query-url", query_server(answer_check=answer), status=3)
        assert said in ran.out.text and "CHECK_FAILED" in ran.err.text
    assert "--skip-check" in ampgw.run("apply --yes", status=2).err.text
    assert "acme/chain" in ampgw.run("check --query-url", query_server(), status=3).err.text
    assert not is_published(sim)

    ran = ampgw.run("apply --yes", AMPGW_QUERY_URL=query_server())
    assert "acme/chain: read 3 tables, passed 1 check" in ran.out.text
    assert "Applied" in ran.out.text and is_published(sim)
    ampgw.run("check --query-url", query_server())


def test_a_table_that_cannot_be_read_is_not_published(ampgw, sim, query_server):
    def lose_rows(self):
        sql = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_rows(*[{"n": 1}] if "count(*)" in sql else [])

    url = query_server(do_POST=lose_rows)
    ran = ampgw.run("apply --yes --skip-check none --query-url", url, status=3)
    assert "check read_logs could not run" in ran.out.text
    assert not is_published(sim)


def test_the_query_server_never_gets_the_gateways_token(ampgw, query_server, tmp_path):
    url = query_server()
    ampgw.run("apply --yes --query-url", url, AMPGW_TOKEN="for-the-gateway")
    assert set(query_server.tokens) == {None}
    (tmp_path / "token").write_text("\ufeffmine\r\n")
    for option in ["--query-token-file=token", "--amp-token-file=eu=token"]:
        query_server.tokens.clear()
        ampgw.run("check --query-url", url, option)
        assert set(query_server.tokens) == {"Bearer mine"}
    ran = ampgw.run("check --query-url http://query.invalid", status=2, AMPGW_QUERY_TOKEN="mine")
    assert "unencrypted" in ran.err.text and "mine" not in ran.err.text
