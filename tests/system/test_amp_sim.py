"""amp-sim as a program: its flags, and what its faults do to real connections."""

import contextlib
import http.client
import json
import socket
import subprocess
import time

import pytest
from harness import wait_until
from harness.paths import BIN_DIR


@pytest.fixture
def link(sim):
    with contextlib.closing(http.client.HTTPConnection(sim.address, timeout=20)) as connection:
        yield connection


def get(link, path):
    link.request("GET", path)
    reply = link.getresponse()
    return reply.status, reply.getheader("Content-Type"), reply.read()


def test_flags_set_the_release_and_the_chain(start_sim):
    sim = start_sim("--head", "42", "--blocks-per-second", "2.5", api="2026-03")
    settings = sim.control("GET", "/settings")
    assert [settings[key] for key in ("api", "head", "blocks_per_second")] == ["2026-03", 42, 2.5]


def test_feature_flags_switch_single_features(start_sim):
    flags = ["--feature", "hosted", "--feature", "stats=false", "--feature=deploy_route=true"]
    features = start_sim(*flags, api="2026-11").control("GET", "/settings")["features"]
    names = ("hosted", "stats", "deploy_route", "lineage")
    assert [features[name] for name in names] == [True, False, True, True]


@pytest.mark.parametrize("flag", ["hostd", "hosted=yes"])
def test_a_wrong_feature_flag_is_named(flag):
    command = [BIN_DIR / "amp-sim", "--listen", "127.0.0.1:0", "--feature", flag]
    result = subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)
    assert result.returncode == 1
    assert "--feature" in result.stderr and f"'{flag}'" in result.stderr


def test_a_job_runs_on_the_real_clock(sim):
    sim.register()
    sim.request("POST", "/datasets/acme/eth/versions/1.0.0/deploy", {"end_block": "latest"})
    sim.set(blocks_per_second=100_000)
    wait_until(lambda: sim.request("GET", "/jobs/1")["status"] == "COMPLETED")
    tables = sim.request("GET", "/jobs/1/progress")["tables"]
    assert {table["current_block"] for table in tables.values()} == {1000}


def test_a_connection_is_kept_alive_and_empty_replies_have_no_type(link):
    assert get(link, "/jobs") == (200, "application/json", b'{"jobs":[]}')
    first_socket = link.sock
    assert get(link, "/nothing") == (404, None, b"")
    assert link.sock is first_socket is not None


def test_a_drop_closes_the_connection_without_a_reply(sim, link):
    sim.fault(drop=True, count=1)
    with pytest.raises(http.client.RemoteDisconnected):
        get(link, "/jobs")
    assert sim.request("GET", "/jobs") == {"jobs": []}


def test_a_delay_delivers_the_answer_of_its_arrival(sim, link):
    sim.fault(route="/datasets", delay_ms=300, count=1)
    sent = time.monotonic()
    link.request("GET", "/datasets")
    wait_until(sim.request_counts)
    sim.register()
    assert json.load(link.getresponse()) == {"datasets": []}
    assert time.monotonic() - sent >= 0.25


def test_a_hang_blocks_nobody_else_and_ends_when_the_client_leaves(sim, link):
    sim.fault(route="/jobs", hang=True)
    link.request("GET", "/jobs")
    wait_until(sim.request_counts)
    assert len(sim.request("GET", "/workers")["workers"]) == 1
    link.sock.shutdown(socket.SHUT_WR)
    assert link.sock.recv(1) == b""


@pytest.mark.parametrize("fault", [{"hang": True}, {"delay_ms": 60_000}])
def test_sigterm_ends_it_cleanly_with_a_request_open(sim, link, fault):
    sim.fault(**fault)
    link.request("GET", "/jobs")
    wait_until(sim.request_counts)
    assert sim.stop() == 0


def test_an_address_that_cannot_be_used_is_named(sim):
    for address, cause in [(sim.address, "Address already in use"), ("1610", "HOST:PORT")]:
        command = [BIN_DIR / "amp-sim", "--listen", address]
        result = subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)
        assert result.returncode == 1
        assert address in result.stderr and cause in result.stderr
