"""What nginx's defaults would break. test_replicas.py has replicas that come and go behind it."""

import contextlib
import resource
from pathlib import Path

import grpc
import pytest
from harness.nginx import nginx_before
from harness.operated import OperatedGateway, add_job, controller


@pytest.fixture
def channel_to(tmp_path):
    """`channel_to(gateway)` gives a channel that reaches it through nginx."""
    with contextlib.ExitStack() as running:

        def connect(gateway):
            address = running.enter_context(nginx_before([gateway.address] * 2, tmp_path))
            return running.enter_context(grpc.insecure_channel(address))

        yield connect


def client_ports(gateway):
    """Of the connections to it, open or lately closed."""
    port = f":{int(gateway.address.split(':')[1]):04X}"
    ends = [line.split()[1:3] for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return {end for pair in ends if any(end.endswith(port) for end in pair) for end in pair}


def test_a_token_reaches_a_controller_with_an_underscore(start_server, sim, channel_to):
    sim.set(tokens=["mine"])
    gateway = start_server(OperatedGateway, controller("my_amp", sim, "forward_token = true"))
    options = {"channel": channel_to(gateway), "metadata": [("amp-token-my_amp", "mine")]}
    assert gateway.call("ListWorkers", controller="my_amp", **options).workers


def test_calls_reuse_connections(gateway, channel_to):
    channel = channel_to(gateway)
    before = client_ports(gateway)
    for _ in range(100):
        gateway.call("ListDatasets", channel=channel)
    # nginx drops an idle connection on which a frame arrives, as one of gRPC's pings sometimes does.
    assert 0 < len(client_ports(gateway) - before) < 50


def test_one_client_holds_more_streams_than_debians_limit(start_server, sim, channel_to):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # The gateway inherits it.
    gateway = start_server(OperatedGateway, controller("eu", sim))
    request = {"channel": channel_to(gateway), "job": {"id": add_job(sim)}, "timeout": 120}
    streams = []
    for _ in range(800):
        streams.append(gateway.call("WatchJob", **request))
        next(streams[-1])
    assert gateway.metric("ampgw_streams") == 800
