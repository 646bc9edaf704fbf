"""A controller whose jobs are a record. Tokens hold the times of jobs, which no run repeats."""

import contextlib
import http.server
import json
import urllib.error
import urllib.parse
import urllib.request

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
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def answer(target):
        path, _, query = target.partition("?")
        if path == "/jobs":
            return 200, json.dumps(
                _list_jobs(replies, dict(urllib.parse.parse_qsl(query)))
            ).encode()
        if path in replies:
            return 200, json.dumps(replies[path]).encode()
        try:
            with direct.open(sim.url + target) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answer(self.path)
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
