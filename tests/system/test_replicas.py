"""Two replicas behind nginx, with the configuration in deploy/nginx.conf."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import stubs, wait_until
from harness.nginx import nginx_before
from harness.operated import OperatedGateway, add_job, controller

WATCHES, JOBS = 200, 5


@pytest.fixture
def replicas(start_server, sim):
    return [start_server(OperatedGateway, controller("eu", sim)) for _ in range(2)]


@pytest.fixture
def balancer(replicas, tmp_path):
    """nginx's address."""
    with nginx_before([replica.address for replica in replicas], tmp_path) as address:
        yield address


def follow(channel, job, events, abandoned):
    """What any client does: after UNAVAILABLE, call again with the last token."""
    watch, request = stubs.find(channel, "WatchJob")
    token, resumes = "", 0
    while True:
        try:
            for response in watch(request(job={"id": job}, resume_token=token), timeout=120):
                events += [event.id for event in response.events]
                token = response.resume_token
            return resumes
        except grpc.RpcError as error:
            # nginx resets a stream whose replica was killed, which clients report as INTERNAL.
            reset = error.code() == grpc.StatusCode.INTERNAL and "RST_STREAM" in error.details()
            if abandoned.wait(0.05) or not (reset or error.code() == grpc.StatusCode.UNAVAILABLE):
                raise
            resumes += 1


def test_every_watch_sees_amps_log_across_a_drain_and_a_kill(sim, replicas, balancer):
    jobs = [add_job(sim) for _ in range(JOBS)]
    own_connection = [("grpc.use_local_subchannel_pool", 1)]
    channels = [grpc.insecure_channel(balancer, own_connection) for _ in range(4)]
    seen, abandoned = [[] for _ in range(WATCHES)], threading.Event()

    def log_events():
        for job in jobs:
            sim.control("POST", f"/jobs/{job}/events", count=2)

    def all_open():
        log_events()
        for watcher in watchers:
            assert not watcher.done(), watcher.result()
        return sum(replica.metric("ampgw_streams") for replica in replicas) == WATCHES

    with ThreadPoolExecutor(WATCHES) as pool:
        try:
            watchers = [
                pool.submit(follow, channels[n % 4], jobs[n % JOBS], seen[n], abandoned)
                for n in range(WATCHES)
            ]
            for replica, signal_number in zip(replicas, (signal.SIGTERM, signal.SIGKILL)):
                wait_until(all_open, timeout=60)
                assert replica.metric("ampgw_streams") > 0
                log_events()
                replica.stop(signal_number)
                log_events()
                replica.start()
            # With both down, nginx must still take every stream back at once.
            wait_until(all_open, timeout=60)
            for replica in replicas:
                replica.stop(signal.SIGKILL)
            for replica in replicas:
                replica.start()
            wait_until(all_open, timeout=60)
            for job in jobs:
                sim.control("POST", f"/jobs/{job}/transition", status="COMPLETED")
            assert sum(watcher.result() for watcher in watchers) >= WATCHES
        finally:
            abandoned.set()
            for channel in channels:
                channel.close()

    logs = [[e["id"] for e in sim.request("GET", f"/jobs/{job}/events")["events"]] for job in jobs]
    assert seen == [logs[n % JOBS] for n in range(WATCHES)]
