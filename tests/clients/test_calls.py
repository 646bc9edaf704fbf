"""Calls, lists, errors, credentials and `deploy_and_wait`, in every client."""

import contextlib
import json
import os
import signal
from types import SimpleNamespace

import pytest
from harness import wait_until
from harness.nginx import nginx_before
from harness.operated import OperatedGateway, add_job, caller, controller, fails_with
from harness.pki import LOOPBACK, Authority
from harness.refuser import Refuser, RetiringRefuser, StoppingRefuser
from harness.relay import Relay
from running import OK, PATIENCE, error
from world import manifest

DEPLOYS = "POST /datasets/{namespace}/{name}/versions/{revision}/deploy"
UNREACHABLE = error("UNAVAILABLE", "GATEWAY_UNREACHABLE")


def own_dataset(client):
    return f"acme/{client.replace('-', '_')}@1.0.0"


def own_deploy(client):
    return {"dataset": own_dataset(client), "endBlock": 100}


def register_own_datasets(sim, clients):
    for start_block, name in enumerate(clients.names):
        sim.register(own_dataset(name), manifest("block_num", start_block=start_block))


def wait_for_deploys(sim, clients):
    count = len(clients.names)
    wait_until(lambda: sim.request_counts().get(DEPLOYS, 0) >= count, "the deploys", PATIENCE)


def test_a_write_whose_reply_is_lost_before_the_client_is_not_repeated(clients, gateway, sim):
    register_own_datasets(sim, clients)
    sim.fault(method="POST", route="/**/deploy", hang=True, apply=True)
    with Relay(gateway.address) as relay:
        writes = clients.start(relay, "call", "DeployDataset", own_deploy)
        wait_for_deploys(sim, clients)
        sim.clear_faults()
        relay.cut()
        writes.each_ends(error("UNKNOWN", "OUTCOME_UNKNOWN", outcome_unknown=True))
    gateway.stop(signal.SIGKILL)  # A drain would wait for Amp.
    assert sim.request_counts()[DEPLOYS] == len(writes)


def test_a_write_whose_reply_is_lost_before_the_gateway_is_not_repeated(clients, gateway, sim):
    request = {"job": {"id": add_job(sim)}}
    sim.fault(method="PUT", route="/jobs/{id}/stop", drop=True)
    writes = clients.start(gateway, "call", "StopJob", request)
    writes.each_ends(error("UNKNOWN", "OUTCOME_UNKNOWN", "eu", outcome_unknown=True))
    assert sim.request_counts()["PUT /jobs/{id}/stop"] == len(writes)


def test_a_write_that_never_left_has_a_known_outcome(clients, gateway):
    gateway.stop()
    writes = clients.start(gateway, "call", "StopJob", {"job": {"id": 1}})
    writes.each_ends(UNREACHABLE)
    # A TCP balancer with no backend takes the connection, and closes it.
    with Relay(None) as balancer:
        clients.start(balancer, "call", "StopJob", {"job": {"id": 1}}).each_ends(UNREACHABLE)


@pytest.mark.parametrize(
    ("relay", "refusals", "end"),
    [(Refuser, 2, OK), (Refuser, 100, UNREACHABLE), (StoppingRefuser, 1, UNREACHABLE)],
)
def test_a_refused_write_is_sent_again_or_known_not_to_have_happened(
    clients, gateway, sim, relay, refusals, end
):
    register_own_datasets(sim, clients)
    with contextlib.ExitStack() as running:
        relays = {
            name: running.enter_context(relay(gateway.address, b"acme/", refusals))
            for name in clients.names
        }
        writes = clients.start(relays.get, "call", "DeployDataset", own_deploy)
        writes.each_ends(end)
    writes.each_gives(lambda run: relays[run.client].refused >= min(refusals, 2), True)
    assert sim.request_counts().get(DEPLOYS, 0) == (len(writes) if end == OK else 0)


def test_a_write_that_is_still_being_sent_outlasts_its_connection(clients, gateway, sim):
    def request(client):
        text = json.dumps(manifest("block_num")) + " " * 100_000
        return {"dataset": own_dataset(client), "manifestJson": text}

    with contextlib.ExitStack() as running:
        relays = {
            name: running.enter_context(RetiringRefuser(gateway.address, b"acme/", 1))
            for name in clients.names
        }
        writes = clients.start(relays.get, "call", "RegisterDataset", request)
        writes.each_ends(OK)
    writes.each_gives(lambda run: relays[run.client].refused, 1)
    assert sim.request_counts()["POST /datasets"] == len(writes)


@pytest.mark.parametrize("retired_by", ["nginx", "max_connection_age"])
def test_no_healthy_write_fails_when_its_connection_is_retired(
    clients, start_server, sim, tmp_path, retired_by
):
    # nginx retires a connection after 1,000 requests.
    count = int(os.environ.get("AMPGW_WRITES", "2200"))
    age = '[server]\nmax_connection_age = "1s"\n' if retired_by != "nginx" else ""
    gateway = start_server(OperatedGateway, controller("eu", sim) + age)
    request = {"job": {"id": add_job(sim)}}
    with contextlib.ExitStack() as running:
        if retired_by == "nginx":
            address = running.enter_context(nginx_before([gateway.address] * 2, tmp_path))
            gateway = SimpleNamespace(address=address)
        writes = clients.start(gateway, "calls", "StopJob", request, count=count, concurrency=16)
        writes.each_ends(OK)
    writes.each_gives(lambda run: run.messages, [{"ok": count, "failures": {}}])
    assert sim.request_counts()["PUT /jobs/{id}/stop"] == count * len(writes)


def test_a_read_is_tried_four_times_and_a_write_once(clients, start_server, sim):
    gateway = start_server(OperatedGateway, controller("eu", sim))
    sim.stop()
    for method, attempts in (("GetJob", 4), ("StopJob", 1)):
        calls = clients.start(gateway, "call", method, {"job": {"id": 1}})
        calls.each_gives(lambda run: run.end()["code"], "UNAVAILABLE")
        series = f'ampgw_calls_total{{code="UNAVAILABLE",method="{method}"}}'
        gateway.wait_for(series, attempts * len(calls))


def test_a_read_outlasts_a_broken_connection(clients, start_server, sim):
    gateway = start_server(OperatedGateway, controller("eu", sim))
    first = sim.control("POST", "/jobs", count=len(clients.names), status="RUNNING")["first_id"]
    ids = {name: first + index for index, name in enumerate(clients.names)}
    gateway.call("ListJobs")
    sim.control("DELETE", "/requests")
    sim.fault(route="/jobs/{id}", hang=True)
    with Relay(gateway.address) as relay:
        reads = clients.start(relay, "call", "GetJob", lambda c: {"job": {"id": ids[c]}})
        wait_until(
            lambda: sim.request_counts().get("GET /jobs/{id}", 0) >= len(ids),
            timeout=PATIENCE,
        )
        sim.clear_faults()
        relay.redirect(start_server(OperatedGateway, controller("eu", sim)).address)
        relay.cut()
        reads.each_ends(OK)
    gateway.stop(signal.SIGKILL)  # A drain would wait for Amp.
    reads.each_gives(lambda run: int(run.messages[0]["job"]["id"]) - ids[run.client], 0)


def test_an_error_has_its_code_reason_controller_and_delay(clients, gateway, sim):
    sim.fault(route="/jobs/{id}", status=429, retry_after="30")
    with fails_with("RESOURCE_EXHAUSTED"):
        gateway.call("GetJob", job={"id": 1})
    calls = clients.start(gateway, "call", "GetJob", {"job": {"id": 1}})
    calls.each_gives(lambda run: 0 < run.end()["retry_delay_ms"] <= 30_000, True)
    calls.each_gives(
        lambda run: run.end() | {"retry_delay_ms": 0},
        error("RESOURCE_EXHAUSTED", "CONTROLLER_BUSY", "eu"),
    )


def test_a_64_bit_id_loses_nothing(clients, gateway, sim):
    calls = clients.start(gateway, "call", "GetJob", {"job": {"id": str(2**63 - 1)}})
    calls.each_ends(error("NOT_FOUND", "JOB_NOT_FOUND", "eu"))
    asked = {each["target"] for each in sim.control("GET", "/requests")["recent"]}
    assert {target for target in asked if target.startswith("/jobs/9")} == {f"/jobs/{2**63 - 1}"}


def test_a_list_has_every_page_and_reports_a_missing_controller(clients, start_gateway, start_sim):
    sims = {name: start_sim() for name in ("ap", "eu", "us")}
    for sim in sims.values():
        sim.control("POST", "/jobs", count=3, status="RUNNING")
    gateway = start_gateway(controllers=sims)

    def check(controllers, end):
        lists = clients.start(gateway, "list", "ListJobs", {"pageSize": 2})
        lists.each_ends(end)
        lists.each_gives(
            lambda run: [(job["controller"], job["id"]) for job in run.messages],
            [(name, id) for name in controllers for id in "321"],
        )

    check(["ap", "eu", "us"], OK)
    sims["eu"].stop()
    gateway.restart()
    check(["ap", "us"], OK | {"unreachable": ["eu"]})


def test_tls_a_token_file_and_a_forwarded_token(clients, start_server, sim, tmp_path):
    authority = Authority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    (tmp_path / "other.pem").write_bytes(Authority("another").pem)
    authority.issue("gateway", LOOPBACK).write(tmp_path)
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfreader-token\r\n")
    request = {"job": {"id": add_job(sim)}}
    sim.set(tokens=["amp-token"])
    config = controller("eu", sim, "forward_token = true")
    config += caller("reader", "reader", 'token_env = "TOKEN"')
    config += '[tls]\ncertificate_file = "server.pem"\nkey_file = "server.key"\n'
    gateway = start_server(OperatedGateway, config, env={"TOKEN": "reader-token"})

    def call(ca):
        files = {"ca_file": str(tmp_path / ca), "token_file": str(tmp_path / "token")}
        tokens = {"eu": "amp-token"}
        return clients.start(gateway, "call", "GetJob", request, amp_tokens=tokens, **files)

    trusting, doubting = call("ca.pem"), call("other.pem")
    trusting.each_ends(OK)
    trusting.each_gives(lambda run: run.messages[0]["job"]["statusText"], "RUNNING")
    doubting.each_ends(UNREACHABLE)


def test_deploy_and_wait_outlasts_a_replica(clients, start_server, sim):
    register_own_datasets(sim, clients)
    sim.set(blocks_per_second=0)
    gateway = start_server(OperatedGateway, controller("eu", sim))
    jobs = clients.start(gateway, "deploy_and_wait", None, own_deploy, wait={"untilBlock": 100})
    wait_until(lambda: gateway.metric("ampgw_streams") == len(jobs), "the waits", PATIENCE)
    gateway.restart()
    sim.set(blocks_per_second=1000)
    jobs.each_ends(OK)
    jobs.each_gives(
        lambda run: [t["currentBlock"] for m in run.messages for t in m["progress"]["tables"]],
        ["100"] * 3,
    )
    jobs.each_gives(lambda run: own_dataset(run.client)[:-6] in run.messages[0]["dataset"], True)
    assert sim.request_counts()[DEPLOYS] == len(jobs)


def test_deploy_and_wait_fails_with_its_job(clients, gateway, sim):
    register_own_datasets(sim, clients)
    sim.control("POST", "/failures", status="FATAL")
    jobs = clients.start(gateway, "deploy_and_wait", None, own_deploy)
    jobs.each_ends(error("FAILED_PRECONDITION", "SETTLED_SHORT", "eu"))


def test_deploy_and_wait_deploys_nothing_that_it_would_wait_for_for_ever(clients, gateway, sim):
    sim.register()
    jobs = clients.start(gateway, "deploy_and_wait", None, {"dataset": "acme/eth@1.0.0"})
    jobs.each_gives(lambda run: run.end()["code"], "INVALID_ARGUMENT")
    assert DEPLOYS not in sim.request_counts()
