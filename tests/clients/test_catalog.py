"""The local catalog, and reads that follow a change, in every client."""

import signal
from types import SimpleNamespace

from harness import wait_until
from harness.nginx import nginx_before
from harness.operated import OperatedGateway, controller
from harness.relay import Relay
from running import CANCELLED, OK
from world import WATCH, manifest


def publish(sim, reference, *columns):
    sim.register(reference, manifest(*columns))
    return sim.request("GET", "/datasets/" + reference.replace("@", "/versions/"))["manifest_hash"]


def start_catalogs(clients, server, request=None):
    catalogs = clients.start(server, "catalog", None, request or {})
    catalogs.expect(lambda run: run.lines_with("ready"))
    return catalogs


def expect_answer(catalogs, reference, answer, controller=""):
    catalogs.each_gives(lambda run: run.ask(reference, controller)["answer"], answer)


def found(version, manifest_hash, controller="eu"):
    resolution = {"controller": controller, "dataset": f"acme/eth@{manifest_hash}"}
    return resolution | {"version": version, "manifest_hash": manifest_hash}


def failed(code, reason):
    return {"code": code, "reason": reason}


NOT_FOUND = failed("NOT_FOUND", "DATASET_NOT_FOUND")
UNKNOWN = failed("FAILED_PRECONDITION", "NOT_IN_CATALOG")
INVALID = failed("INVALID_ARGUMENT", "INVALID_REQUEST")


def told(run):
    return [line["change"]["dataset"].get("latestHash") for line in run.lines_with("change")]


def test_a_catalog_resolves_with_no_request_and_follows_changes(clients, start_server, sim):
    one, two = publish(sim, "acme/eth@1.0.0", "a"), publish(sim, "acme/eth@2.0.0", "b")
    gateway = start_server(OperatedGateway, controller("eu", sim) + WATCH)
    catalogs = start_catalogs(clients, gateway, {"namespace": "acme"})
    for reference, answer in {
        "acme/eth": found("2.0.0", two),
        "acme/eth@latest": found("2.0.0", two),
        "acme/eth@1.0.0": found("1.0.0", one),
        f"acme/eth@{one.upper()}": found("1.0.0", one),
        "acme/eth@3.0.0": NOT_FOUND,
        "acme/none": NOT_FOUND,
        "acme/eth@dev": UNKNOWN,
        f"acme/eth@{'0' * 64}": UNKNOWN,
        "other/eth": UNKNOWN,
        "eth": INVALID,
        "Acme/eth": INVALID,
        "acme/eth@1.0": INVALID,
        "acme/eth@": INVALID,
    }.items():
        expect_answer(catalogs, reference, answer)
    expect_answer(catalogs, "acme/eth", UNKNOWN, controller="us")

    three = publish(sim, "acme/eth@3.0.0", "c")
    catalogs.expect(lambda run: three in told(run))
    expect_answer(catalogs, "acme/eth", found("3.0.0", three))
    sim.request("DELETE", "/datasets/acme/eth")
    catalogs.expect(lambda run: run.lines_with("change")[-1]["change"].get("deleted"))
    expect_answer(catalogs, "acme/eth@1.0.0", NOT_FOUND)
    assert 'method="GetDataset"' not in gateway.metrics()
    catalogs.cancel()
    catalogs.each_ends(OK)


def test_a_catalog_says_how_old_it_is_during_an_outage(clients, start_server, sim):
    one = publish(sim, "acme/eth@1.0.0", "a")
    with Relay(sim.address) as back:
        config = controller("eu", f"http://{back.address}") + WATCH
        first, second = (start_server(OperatedGateway, config) for _ in range(2))
        with Relay(first.address) as front:
            catalogs = start_catalogs(clients, front)
            catalogs.each_gives(lambda run: run.ask("acme/eth")["current"], True)

            def expect_old():
                for run in catalogs:
                    wait_until(lambda run=run: is_old(run.ask("acme/eth")), f"{run} to age")
                expect_answer(catalogs, "acme/eth@1.0.0", found("1.0.0", one))
                expect_answer(catalogs, "acme/none", failed("UNAVAILABLE", "CATALOG_NOT_CURRENT"))

            def is_old(line):
                return not line["current"] and line["age_ms"] > 1000

            front.redirect(None)
            first.stop(signal.SIGKILL)
            expect_old()
            two = publish(sim, "acme/eth@2.0.0", "b")
            front.redirect(second.address)
            catalogs.expect(lambda run: two in told(run))
            for run in catalogs:
                wait_until(lambda run=run: run.ask("acme/eth")["current"], f"{run} to be current")
            catalogs.each_gives(told, [one, two])

            back.redirect(None)
            back.cut()
            expect_old()


def test_a_catalog_does_not_choose_between_controllers(clients, start_gateway, start_sim):
    sims = {name: start_sim() for name in ("eu", "us")}
    (same,) = {publish(sim, "acme/eth@1.0.0", "a") for sim in sims.values()}
    newer = publish(sims["us"], "acme/eth@2.0.0", "b")
    catalogs = start_catalogs(clients, start_gateway(controllers=sims))
    expect_answer(catalogs, "acme/eth@1.0.0", found("1.0.0", same))
    expect_answer(catalogs, "acme/eth", failed("FAILED_PRECONDITION", "AMBIGUOUS_DATASET"))
    expect_answer(catalogs, "acme/eth", found("2.0.0", newer, "us"), controller="us")


def test_a_read_through_a_balancer_is_never_older_than_the_stream(
    clients, start_server, sim, tmp_path
):
    publish(sim, "acme/eth@1.0.0", "c1")
    # The replica that answers the reads would keep the old hash for longer than the test runs.
    config = controller("eu", sim) + WATCH + '[cache]\nttl = "10m"\n'
    watching, other = (start_server(OperatedGateway, config) for _ in range(2))
    other.call("GetDataset", dataset="acme/eth")
    routes = {"/amp.gateway.v1.DatasetService/GetDataset": other.address}
    with nginx_before([watching.address] * 2, tmp_path, routes) as address:
        readers = clients.start(SimpleNamespace(address=address), "watch_and_read", None, {})
        readers.expect(lambda run: run.messages)
        for major in range(2, 5):
            latest = publish(sim, f"acme/eth@{major}.0.0", f"c{major}")
            readers.expect(lambda run, latest=latest: run.messages[-1]["told"] == latest)
        readers.cancel()
        readers.each_ends(CANCELLED)
    readers.each_gives(lambda run: [m for m in run.messages if m["read"] != m["told"]], [])
    assert other.metric('ampgw_calls_total{code="OK",method="GetDataset"}') > 1
