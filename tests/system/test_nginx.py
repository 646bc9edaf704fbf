"""The production guide's replicas behind nginx, and what nginx's defaults would break.
test_replicas.py has replicas that come and go behind it."""

import contextlib
import resource

import grpc
import pytest
from harness import error_info
from harness.issuer import Key, key_set
from harness.nginx import nginx_before
from harness.operated import OperatedGateway, add_job, bearer, caller, controller, fails_with
from harness.pki import LOOPBACK, Authority
from harness.production import Production
from harness.relay import Relay


@pytest.fixture
def channel_to(tmp_path):
    """`channel_to(gateway)` gives a channel that reaches it through nginx."""
    with contextlib.ExitStack() as running:

        def connect(gateway, **tls):
            address = running.enter_context(nginx_before([gateway.address] * 2, tmp_path, **tls))
            return running.enter_context(grpc.insecure_channel(address))

        yield connect


@pytest.fixture
def production(start_server, tmp_path, sim):
    return Production(start_server, tmp_path, sim)


def test_the_guides_replicas_serve_calls_and_streams(production, sim, tmp_path):
    replicas = [production.start_replica() for _ in range(2)]
    addresses, call = [replica.address for replica in replicas], replicas[0].call
    authority = Authority()
    authority.issue("nginx", LOOPBACK).write(tmp_path, "public")
    with (
        nginx_before(addresses, tmp_path, trust=production.certificate, public=True) as address,
        grpc.secure_channel(address, authority.trusted_by()) as channel,
    ):
        options = {"channel": channel, "metadata": production.credential}
        assert call("ListWorkers", **options).workers
        with fails_with("UNAUTHENTICATED"):
            call("ListWorkers", channel=channel)
        job = add_job(sim)
        streams = [call("WatchJob", job={"id": job}, **options) for _ in range(10)]
        for stream in streams:
            next(stream)
        assert all(replica.metric("ampgw_streams") for replica in replicas)
        last = sim.control("POST", f"/jobs/{job}/transition", status="COMPLETED")["last_event_id"]
        for stream in streams:
            assert last in [event.id for response in stream for event in response.events]


@pytest.mark.parametrize("wrong", ["name", "authority"])
def test_a_replica_with_a_wrong_certificate_gets_no_call(production, channel_to, tmp_path, wrong):
    (tmp_path / "other.pem").write_bytes(Authority().pem)
    change = {"name": "other.internal"} if wrong == "name" else {"trust": tmp_path / "other.pem"}
    replica = production.start_replica()
    channel = channel_to(replica, **{"trust": production.certificate} | change)
    with fails_with("UNAVAILABLE", "no answer from a replica"):
        replica.call("ListWorkers", channel=channel, metadata=production.credential)


def test_the_largest_tokens_pass(production, sim, channel_to, tmp_path):
    key, forwarded = Key("a"), "a" * 47_000
    signed = key.token("ci", groups="g" * 12_000)
    assert 16_000 < len(signed) <= 16 << 10
    (tmp_path / "keys.json").write_text(key_set(key))
    (tmp_path / "long.token").write_text(long := "b" * 64_000)
    replica = production.start_replica(
        added='[issuers.k8s]\nissuer = "https://cluster"\naudience = "gw"\njwks_file = "keys.json"\n'
        + caller("signed", "reader", 'issuer = "k8s"', 'claims = { sub = "ci" }')
        + caller("long", "reader", 'token_file = "long.token"')
    )
    channel = channel_to(replica, trust=production.certificate)
    for name, metadata in (
        ("signed", [*bearer(signed), ("amp-token-eu", forwarded)]),
        ("long", bearer(long)),
    ):
        assert replica.call("WhoAmI", channel=channel, metadata=metadata).caller == name


def test_the_longest_error_keeps_its_details(gateway, sim, channel_to):
    # In metadata, each of these bytes takes three.
    sim.fault(route="/workers", status=400, body={"error_code": "X", "error_message": "é" * 5000})
    with fails_with("INVALID_ARGUMENT", "é" * 400) as caught:
        gateway.call("ListWorkers", controller="eu", channel=channel_to(gateway))
    assert error_info(caught.value).reason == "X"


def test_a_token_reaches_a_controller_with_an_underscore(start_server, sim, channel_to):
    sim.set(tokens=["mine"])
    gateway = start_server(OperatedGateway, controller("my_amp", sim, "forward_token = true"))
    options = {"channel": channel_to(gateway), "metadata": [("amp-token-my_amp", "mine")]}
    assert gateway.call("ListWorkers", controller="my_amp", **options).workers


def test_calls_reuse_connections(gateway, channel_to):
    with Relay(gateway.address) as relay:
        channel = channel_to(relay)
        for _ in range(100):
            gateway.call("ListDatasets", channel=channel)
    # nginx drops an idle connection on which a frame arrives, as one of gRPC's pings sometimes does.
    assert 0 < relay.connections < 50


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
