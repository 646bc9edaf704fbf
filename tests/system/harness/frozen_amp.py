"""A controller whose jobs are a record. Tokens hold the times of jobs, which no run repeats."""

import contextlib
import http.server
import json
import urllib.parse

from .admin_api import exchange
from .tools import serve_http

ACTIVE = ["SCHEDULED", "RUNNING", "STOP_REQUESTED", "STOPPING"]


def _list_jobs(replies, query):
    status = query.get("status", "active").upper()
    wanted = ACTIVE if status == "ACTIVE" else status.split(",")
    jobs = [
        job
        for job in replies["/jobs"]["jobs"]
        if (status == "ALL" or job["status"] in wanted)
        and job["id"] < int(query.get("last_job_id", 2**63))
    ][: int(query.get("limit", 50))]
    return {"jobs": jobs} | ({"next_cursor": jobs[-1]["id"]} if jobs else {})


@contextlib.contextmanager
def frozen_amp(sim, state):
    """Gives a URL that answers with `state`'s replies, and leaves other reads to a new `sim`."""
    for dataset, manifest in state.get("registered", {}).items():
        sim.register(dataset, manifest)
    replies = state["replies"]

    def answer(target):
        path, _, query = target.partition("?")
        if path == "/jobs":
            return 200, json.dumps(_list_jobs(replies, dict(urllib.parse.parse_qsl(query))))
        if path in replies:
            return 200, json.dumps(replies[path])
        return exchange(sim.address, "GET", target)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, text = answer(self.path)
            body = text.encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            with contextlib.suppress(ConnectionError):  # The gateway cancels reads.
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with serve_http(Handler) as address:
        yield f"http://{address}"


@contextlib.contextmanager
def frozen_fleet(start_sim, states):
    """The same for each controller of `states`: gives their URLs by name."""
    with contextlib.ExitStack() as running:
        yield {
            name: running.enter_context(frozen_amp(start_sim(), state))
            for name, state in states.items()
        }
