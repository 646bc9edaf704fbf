"""What the client puts on the wire, seen by a stock gRPC server that stands in for the gateway."""

import concurrent.futures
import json
import socket
import subprocess
import threading

import grpc
import pytest
from amp.gateway.v1 import job_service_pb2, job_service_pb2_grpc
from harness import wait_until
from harness.refuser import RetiringRefuser
from harness.relay import Relay
from harness.released import MANIFEST


class Recorder(job_service_pb2_grpc.JobServiceServicer):
    """Answers GetJob, and holds StopJob until its caller leaves."""

    def __init__(self):
        self.metadata = {}
        self.stops = 0

    def GetJob(self, request, context):
        self.metadata = dict(context.invocation_metadata())
        context.send_initial_metadata([("ampgw-cache", "stale"), ("age", "90")])
        # Larger than gRPC's default limit.
        return job_service_pb2.GetJobResponse(job={"id": 1, "kind": "x" * (request.job.id << 20)})

    def StopJob(self, request, context):
        left = threading.Event()
        context.add_callback(left.set)
        self.stops += 1
        left.wait(20)
        return job_service_pb2.StopJobResponse()


@pytest.fixture
def recorder():
    recorder, server = Recorder(), grpc.server(concurrent.futures.ThreadPoolExecutor(2))
    job_service_pb2_grpc.add_JobServiceServicer_to_server(recorder, server)
    recorder.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield recorder
    server.stop(0).wait()


def test_tokens_and_cache_control_travel_as_metadata(recorder, ampgw_at, tmp_path):
    (tmp_path / "eu").write_bytes(b"\xef\xbb\xbfamp-secret\r\n")
    done = ampgw_at(recorder.address).run(
        "jobs get 0 --no-cache --amp-token-file", f"eu={tmp_path}/eu", AMPGW_TOKEN="mine"
    )
    assert recorder.metadata["authorization"] == "Bearer mine"
    assert recorder.metadata["amp-token-eu"] == "amp-secret"
    assert recorder.metadata["cache-control"] == "no-cache"
    assert "stale" in done.err.text and "1m30s ago" in done.err.text


def test_a_response_may_exceed_four_mebibytes(recorder, ampgw_at):
    assert len(ampgw_at(recorder.address).json("jobs get 5")["job"]["kind"]) == 5 << 20


@pytest.mark.parametrize("line", ["status", "jobs stop 1", "jobs watch 1", "jobs wait 1"])
def test_an_unreachable_gateway_is_named_at_once(ampgw_at, line):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        done = ampgw_at(address).run(line, status=5)
    assert f"cannot reach the gateway at {address}" in done.err.text


def test_a_write_that_is_cut_off_has_an_unknown_outcome_and_is_not_repeated(recorder, ampgw_at):
    with Relay(recorder.address) as relay:
        stop = ampgw_at(relay.address).start("jobs stop 1")
        wait_until(lambda: recorder.stops)
        relay.cut()
        assert stop.wait() == 9
    assert "StopJob may or may not have happened" in stop.err.text
    assert recorder.stops == 1


def test_a_write_that_times_out_has_an_unknown_outcome(recorder, ampgw_at):
    ampgw_at(recorder.address).run("jobs stop 1 --timeout 1s", status=9)


def test_a_write_that_times_out_while_connecting_has_not_happened(ampgw_at):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ampgw_at(f"127.0.0.1:{silent.getsockname()[1]}").run(
            "jobs stop 1 --timeout 200ms", status=4
        )


def test_a_long_write_outlasts_a_retired_connection(gateway, ampgw_at, tmp_path):
    file = tmp_path / "eth.json"
    file.write_text(json.dumps(MANIFEST) + " " * 1_000_000)
    with RetiringRefuser(gateway.address, b"evm-rpc", 1) as relay:
        ampgw_at(relay.address).run("manifests register", file)
    assert relay.refused == 1


def test_a_full_disk_is_an_error(recorder, ampgw_at):
    with open("/dev/full", "wb") as full:
        command = ampgw_at(recorder.address).command("jobs get 0")
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert "cannot write the output" in done.stderr
