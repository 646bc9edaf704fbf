"""A watch outlasts what networks and restarts do to it, and loses or repeats no event."""

import signal

import pytest
from harness import wait_until
from harness.relay import Relay


@pytest.fixture(autouse=True)
def scheduled(sim):
    """Job 1 is SCHEDULED, and moves only when told."""
    sim.set(manual=True)
    sim.register()
    sim.deploy()


def start_watch(ampgw, *words):
    watch = ampgw.start("jobs watch 1 --json", *words)
    watch.out.expect("SCHEDULED")
    return watch


def finish_and_compare(watch, sim):
    sim.control("POST", "/jobs/1/transition", status="COMPLETED")
    assert watch.wait() == 0, watch.err.text
    seen = [int(event["id"]) for response in watch.out.objects() for event in response["events"]]
    assert seen == [event["id"] for event in sim.request("GET", "/jobs/1/events")["events"]]


def test_a_relay_that_cuts_idle_connections(gateway, sim, ampgw_at):
    with Relay(gateway.address, idle_seconds=0.3) as relay:
        watch = start_watch(ampgw_at(relay.address))
        for _ in range(3):
            wait_until(lambda cuts=relay.idle_cuts: relay.idle_cuts > cuts)
            sim.control("POST", "/jobs/1/events", count=4)
        finish_and_compare(watch, sim)
    assert "reconnecting" in watch.err.text


def test_heartbeats_keep_a_connection_and_their_absence_replaces_it(start_gateway, sim, ampgw_at):
    gateway = start_gateway("--heartbeat-interval", "50ms", controllers={"eu": sim})
    with Relay(gateway.address) as relay:
        watch = start_watch(ampgw_at(relay.address), "--heartbeat-timeout", "1s")
        wait_until(lambda: len(watch.out.objects()) > 25)
        assert watch.err.text == ""
        relay.silence()
        sim.control("POST", "/jobs/1/events", count=4)
        finish_and_compare(watch, sim)
    assert "has been silent for 1s" in watch.err.text


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_gateway_restart(gateway, sim, ampgw, how):
    watch = start_watch(ampgw)
    wait = ampgw.start("sync wait acme/eth --until-block 10")
    wait.out.expect("SCHEDULED")
    gateway.stop(how)
    sim.control("POST", "/jobs/1/events", count=4)
    sim.control("PUT", "/jobs/1/tables/*", ranges=[[0, 10]])
    watch.err.expect("reconnecting")
    gateway.start()
    assert wait.wait() == 0, wait.err.text
    finish_and_compare(watch, sim)


def test_watch_all_shows_what_happened_before_it_began_and_during_a_restart(gateway, sim, ampgw):
    watch = ampgw.start("jobs watch-all --since 12h --json")
    watch.out.expect("SCHEDULED")
    gateway.stop(signal.SIGKILL)
    sim.control("POST", "/jobs/1/events", count=3, statuses=["ERROR", "SCHEDULED", "COMPLETED"])
    watch.err.expect("reconnecting")
    gateway.start()
    watch.out.expect("COMPLETED")
    changes = [change for response in watch.out.objects() for change in response["changes"]]
    seen = [int(event["id"]) for change in changes for event in change["events"]]
    assert seen == [event["id"] for event in sim.request("GET", "/jobs/1/events")["events"]]
