"""examples/python/notifier.py, between a real gateway and a webhook."""

import contextlib
import http.server
import json
import os
import sqlite3
import subprocess
import sys
import threading

import pytest
from harness import SOURCE_DIR, wait_until
from harness.operated import OperatedGateway, controller

sys.path.append(str(SOURCE_DIR / "client/python/src"))

from amp_gateway import v1
from amp_gateway.testing import FakeGateway

PATIENCE = 60


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        posts = self.server.accepted if status == 200 else self.server.refused
        posts.append(body | {"key": self.headers["Idempotency-Key"]})
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with http.server.HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.status, server.accepted, server.refused = 200, [], []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@contextlib.contextmanager
def notifier(gateway, webhook, database):
    """It ends by SIGKILL."""
    command = [sys.executable, SOURCE_DIR / "examples/python/notifier.py"]
    command += [f"http://127.0.0.1:{webhook.server_port}/hook", "--gateway", gateway.address]
    command += ["--database", database, "--retry-interval", "0.05"]
    env = os.environ | {"PYTHONPATH": str(SOURCE_DIR / "client/python/src")}
    with subprocess.Popen(command, env=env) as process:
        try:
            yield
        finally:
            process.kill()


def wait_for_rows(database, rows, count):
    def counted():
        connection = contextlib.closing(sqlite3.connect(database))
        with connection as opened, contextlib.suppress(sqlite3.OperationalError):
            return opened.execute(f"SELECT count(*) FROM {rows}").fetchone() == (count,)

    wait_until(counted, f"{count} rows in {rows}", PATIENCE)


def test_each_failure_is_posted_once_across_a_crash_and_an_outage_of_the_webhook(
    start_server, sim, webhook, tmp_path
):
    def move(job, *statuses):
        for status in statuses:
            sim.control("POST", f"/jobs/{job}/transition", status=status)

    sim.set(manual=True)
    sim.control("POST", "/jobs", count=3, status="RUNNING")
    gateway = start_server(OperatedGateway, controller("eu", sim))
    database = tmp_path / "notifier.db"
    with notifier(gateway, webhook, database):
        wait_for_rows(database, "position WHERE token != ''", 1)
        move(1, "ERROR")
        wait_for_rows(database, "outbox WHERE posted_at", 1)
        webhook.status = 503
        move(2, "FATAL")
        wait_until(lambda: len(webhook.refused) > 1)
    move(3, "ERROR", "SCHEDULED", "RUNNING", "COMPLETED")  # Only its events show the failure.
    webhook.status = 200
    with notifier(gateway, webhook, database):
        wait_for_rows(database, "outbox WHERE posted_at", 3)
        move(1, "SCHEDULED", "RUNNING", "FATAL")
        wait_for_rows(database, "outbox WHERE posted_at", 4)
    posted = [(each["job"], each["status"]) for each in webhook.accepted]
    assert posted == [(1, "ERROR"), (2, "FATAL"), (3, "ERROR"), (1, "FATAL")]
    assert {each["key"] for each in webhook.refused} == {webhook.accepted[1]["key"]}


def test_a_job_that_turns_fatal_with_no_event_is_posted_and_a_repeated_event_is_not(
    webhook, tmp_path
):
    error = {"id": 5, "status": v1.JOB_STATUS_ERROR, "status_text": "ERROR"}
    job = {"controller": "eu", "id": 1, "status": v1.JOB_STATUS_ERROR}
    fatal = job | {"status": v1.JOB_STATUS_FATAL, "error": {"summary": "out of attempts"}}
    database = tmp_path / "notifier.db"
    with FakeGateway() as fake:
        for count, state in enumerate([job, fatal], 1):
            change = {"job": state, "events": [error], "previous_status": v1.JOB_STATUS_ERROR}
            fake.open("WatchJobs", {"changes": [change], "resume_token": f"t{count}"})
            with notifier(fake, webhook, database):
                wait_for_rows(database, "outbox WHERE posted_at", count)
        assert [each.resume_token for each in fake.requests("WatchJobs")] == ["", "t1"]
    posted = [(each["status"], each["error"]) for each in webhook.accepted]
    assert posted == [("ERROR", ""), ("FATAL", "out of attempts")]
