"""The steps of examples/github/amp.yml, with stand-ins for GitHub's token service and for `gh`."""

import contextlib
import http.server
import json
import os
import signal
import subprocess

import pytest
import yaml
from harness import BIN_DIR, SOURCE_DIR
from harness.ampgw import clean_environment
from harness.issuer import Key, key_set
from harness.operated import OperatedGateway, controller
from harness.tools import serve_http

EXAMPLE = SOURCE_DIR / "examples/github"
JOB = yaml.safe_load((EXAMPLE / "amp.yml").read_text())["jobs"]["amp"]
STEPS = {step["name"]: step["run"] for step in JOB["steps"] if "run" in step}
CLAIMS = {
    "iss": "https://token.actions.githubusercontent.com",
    "repository_owner_id": "1234",
    "repository_id": "56789",
    "ref": "refs/heads/main",
}
PROJECT = """namespace = "acme"
datasets.chain = { version = "1.0.0", raw = { kind = "evm-rpc", network = "mainnet" } }
[datasets.gas]
version = "1.0.0"
dependencies = { chain = "chain" }
tables.t.sql = "%s block_num FROM chain.blocks"
"""


@pytest.fixture
def run_job(start_server, sim, tmp_path):
    """Runs the token's step and one more for an event, and gives the exit status."""
    key = Key("github", "RS256")
    (tmp_path / "keys.json").write_text(key_set(key))
    callers = (EXAMPLE / "callers.toml").read_text()
    config = callers.replace("[issuers.github]\n", '[issuers.github]\njwks_file = "keys.json"\n')
    gateway = start_server(OperatedGateway, config + controller("production", sim))
    (tmp_path / "gh").write_text('#!/bin/sh\ncp "$5" comment.md\n')
    (tmp_path / "gh").chmod(0o755)

    class Tokens(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            event, audience = self.path.removeprefix("/?").split("&audience=")
            token = key.token("repo:acme/data", **CLAIMS, aud=audience, event_name=event)
            self.send_response(200 if self.headers["Authorization"] == "bearer job" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"value": token}).encode())

    def run(event, step):
        script = (
            f'{STEPS["Get a token, and keep it fresh"]}export "$(<"$GITHUB_ENV")"\n{STEPS[step]}'
        )
        (tmp_path / "env").unlink(missing_ok=True)
        environment = clean_environment(
            PATH=f"{tmp_path}:{BIN_DIR}:{os.environ['PATH']}",
            AMPGW_GATEWAY=gateway.address,
            CONTROLLER=JOB["env"]["CONTROLLER"],
            PULL_REQUEST="7",
            RUNNER_TEMP=str(tmp_path),
            GITHUB_ENV=str(tmp_path / "env"),
            ACTIONS_ID_TOKEN_REQUEST_TOKEN="job",
            ACTIONS_ID_TOKEN_REQUEST_URL=f"http://{tokens}/?{event}",
        )
        command = ["bash", "-eo", "pipefail", "-c", script]
        job = subprocess.Popen(command, cwd=tmp_path, env=environment, start_new_session=True)
        try:
            return job.wait(30)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)

    with serve_http(Tokens) as tokens:
        yield run


def test_a_pull_request_gets_its_plan_and_a_merge_applies(run_job, sim, tmp_path):
    sim.set(blocks_per_second=100000)
    provider = {"name": "rpc", "kind": "evm-rpc", "network": "mainnet", "url": "http://chain"}
    sim.request("POST", "/providers", provider)
    project, comment = tmp_path / "amp-project.toml", tmp_path / "comment.md"
    project.write_text(PROJECT % "SELEKT")
    assert run_job("pull_request", "Plan") == 8 and not comment.exists()
    assert run_job("pull_request_target", "Plan") == 2 and "INVALID_SQL" in comment.read_text()
    project.write_text(PROJECT % "SELECT")
    assert run_job("pull_request_target", "Plan") == 0 and "2 to publish" in comment.read_text()
    assert sim.jobs() == []
    assert run_job("push", "Apply") == 0
    assert len(sim.request("GET", "/datasets")["datasets"]) == 2
