"""The fleet and the cache through real processes and sockets."""

import json

import grpc
import pytest
from harness import RAW_MANIFEST, error_info, wait_until

ETH = "acme/eth@1.0.0"
NO_CACHE = [("cache-control", "no-cache")]


def test_a_deploy_that_gets_no_reply_is_sent_once_on_warm_connections(sim, gateway):
    sim.register(ETH)
    # These warm the connections, and settle the probes that share the route of a deploy.
    gateway.call("DeployDataset", dataset=ETH, end_block=5)
    manifest = {**json.loads(RAW_MANIFEST.read_text()), "start_block": 1}
    sim.register("acme/other@1.0.0", manifest)
    gateway.call("ListWorkers")
    sim.control("DELETE", "/requests")
    sim.fault(method="POST", route="/datasets/acme/other/**/deploy", drop=True, apply=True)

    with pytest.raises(grpc.RpcError) as failure:
        gateway.call("DeployDataset", dataset="acme/other@1.0.0")

    assert failure.value.code() == grpc.StatusCode.UNKNOWN
    assert error_info(failure.value).reason == "OUTCOME_UNKNOWN"
    assert len(gateway.call("ListDatasetJobs", dataset="acme/other@1.0.0").jobs) == 1
    assert sim.request_counts()["POST /datasets/{namespace}/{name}/versions/{revision}/deploy"] == 1


def test_one_hung_controller_of_three_costs_the_others_nothing(start_sim, start_gateway):
    sims = {name: start_sim() for name in ("ap", "eu", "us")}
    gateway = start_gateway(controllers=sims)
    gateway.call("ListWorkers")
    sims["eu"].fault(hang=True)

    listed = gateway.call("ListWorkers", timeout=2)

    assert [worker.controller for worker in listed.workers] == ["ap", "us"]
    assert [(one.controller, one.reason) for one in listed.unreachable] == [
        ("eu", "CONTROLLER_SLOW")
    ]
    assert gateway.call("ListWorkers", controller="us", timeout=2).workers


def test_metadata_says_where_an_answer_came_from_and_how_old_it_is(sim, start_gateway):
    sim.register(ETH)

    def label(gateway, metadata=()):
        _, found = gateway.call_with_metadata("GetDataset", dataset=ETH, metadata=metadata)
        return found["ampgw-cache"], int(found["age"])

    lasting = start_gateway("--cache-ttl", "1h", controllers={"eu": sim})
    brief = start_gateway("--cache-ttl", "1ms", controllers={"eu": sim})
    assert label(lasting) == label(brief) == ("miss", 0)
    assert label(lasting)[0] == "hit"
    assert label(lasting, NO_CACHE) == ("bypass", 0)
    assert "ampgw-cache" not in lasting.call_with_metadata("ListJobs")[1]

    sim.set(database_down=True)
    wait_until(lambda: label(brief) >= ("stale", 1), lambda: "a stale answer a second old")
    with pytest.raises(grpc.RpcError) as failure:
        label(brief, NO_CACHE)
    assert error_info(failure.value).reason == "CONTROLLER_DOWN"
