"""An apply, in every client."""

import json
import signal

import pytest
from harness import wait_until
from harness.operated import OperatedGateway, controller
from harness.relay import Relay
from running import OK, PATIENCE, error
from tokens import ISSUER
from world import manifest


def own_project(clients):
    def request(client):
        raw = json.dumps(manifest("block_num", start_block=clients.names.index(client)))
        eth = {"name": "eth", "version": "1.0.0", "manifestJson": raw, "deploy": {"endBlock": 100}}
        return {"project": {"namespace": client.replace("-", "_"), "datasets": [eth]}}

    return request


def done_steps(run):
    done = [step for step in run.all("steps") if step["state"].endswith("_DONE")]
    return [step["action"].removeprefix("PROJECT_ACTION_") for step in done]


def expect_applied_once(applies, sim):
    sim.set(blocks_per_second=1000)
    applies.each_ends(OK)
    applies.each_gives(done_steps, ["REGISTER", "DEPLOY", "WAIT", "PUBLISH"])
    applies.each_gives(lambda run: sum("plan" in message for message in run.messages), 1)
    jobs = sim.request("GET", "/jobs?status=all")["jobs"]
    events = (e for job in jobs for e in sim.request("GET", f"/jobs/{job['id']}/events")["events"])
    assert sum(event["event_type"] == "SCHEDULED" for event in events) == len(jobs)
    assert sum(job["descriptor"]["kind"] != "gc" for job in jobs) == len(applies)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "drained"])
def test_an_apply_goes_on_through_another_replica(clients, start_server, sim, how):
    sim.set(blocks_per_second=0)
    first, second = (start_server(OperatedGateway, controller("eu", sim)) for _ in range(2))
    with Relay(first.address) as relay:
        applies = clients.start(relay, "apply_project", None, own_project(clients))
        applies.expect(lambda run: "DEPLOY" in done_steps(run))
        relay.redirect(second.address)
        first.stop(how)
        expect_applied_once(applies, sim)


def test_an_apply_outlasts_its_token(clients, start_server, sim, sign):
    sim.set(blocks_per_second=0)
    gateway = start_server(OperatedGateway, controller("eu", sim) + ISSUER)
    with Relay(gateway.address) as relay:
        applies = clients.start(
            relay, "apply_project", None, own_project(clients), token_file=sign(3600)
        )
        applies.expect(lambda run: "DEPLOY" in done_steps(run))
        # They come back with a token that expires under them, and is renewed only after that.
        sign(2)
        relay.cut()
        refused = 'ampgw_calls_total{code="UNAUTHENTICATED",method="ApplyProject"}'
        wait_until(lambda: gateway.metric(refused) >= len(applies), "refusals", PATIENCE)
        sign(3600)
        expect_applied_once(applies, sim)


def test_an_apply_that_goes_on_replaces_nothing_unconfirmed(clients, gateway, sim):
    sim.set(blocks_per_second=0)
    with Relay(gateway.address) as relay:
        own = own_project(clients)
        applies = clients.start(relay, "apply_project", None, lambda c: own(c) | {"replace": True})
        applies.expect(lambda run: "DEPLOY" in done_steps(run))
        for name in clients.names:
            sim.register(f"{name.replace('-', '_')}/eth@1.0.0", manifest("other"))
        relay.cut()
        applies.each_ends(error("FAILED_PRECONDITION", "PLAN_CHANGED", "eu"))
    applies.each_gives(done_steps, ["REGISTER", "DEPLOY"])


def test_an_apply_gives_up_on_a_gateway_that_it_never_reached(clients, gateway):
    gateway.stop()
    applies = clients.start(gateway, "apply_project", None, own_project(clients))
    applies.each_ends(error("UNAVAILABLE", "GATEWAY_UNREACHABLE"))


def test_apply_project_gives_the_plan_that_it_refuses(clients, gateway):
    project = {"namespace": "acme", "datasets": [{"name": "eth", "version": "1.0.0"}]}
    applies = clients.start(gateway, "apply_project", None, {"project": project})
    applies.each_gives(lambda run: run.end()["reason"], "PROJECT_INVALID")
    applies.each_gives(lambda run: run.messages[0]["plan"]["hasErrors"], True)
