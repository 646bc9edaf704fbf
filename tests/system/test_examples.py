"""The Go, Python and TypeScript examples against a real gateway, and the service config."""

import json
import re
import signal
import sys

import grpc
import pytest
from google.protobuf.descriptor_pb2 import MethodOptions
from harness import RAW_MANIFEST, SOURCE_DIR, stubs, wait_until
from harness.ampgw import Running, clean_environment
from harness.operated import OperatedGateway, controller, fails_with
from harness.relay import Relay
from harness.toolchains import build_go, build_typescript

SERVICE_CONFIG = SOURCE_DIR / "proto/service_config.json"


@pytest.fixture(scope="module", params=["go", "python", "typescript"])
def program(request):
    """The command that runs an example from its folder, and its spelling of one second."""
    folder = SOURCE_DIR / "examples" / request.param
    in_folder = ["env", "-C", folder]
    if request.param == "go":
        return [*in_folder, *build_go(folder)], "1s"
    if request.param == "typescript":
        return [*in_folder, *build_typescript(folder / "deployer.ts")], "1"
    path = f"PYTHONPATH={SOURCE_DIR / 'client/python/src'}"
    return [*in_folder, path, sys.executable, "deployer.py"], "1"


@pytest.fixture
def start_example(program):
    command, one_second = program
    started = []

    def start(address, *flags, impatient=False):
        flags += ("--heartbeat-timeout", one_second) if impatient else ()
        started.append(Running([*command, "--gateway", address, *flags], clean_environment(), None))
        return started[-1]

    yield start
    for example in started:
        example.process.kill()
        example.wait()


def assert_completed_with_each_event_once(example, gateway):
    assert example.wait() == 0, example.err.text
    lines = example.out.text.splitlines()
    logged = gateway.call("ListJobEvents", job={"id": 1}).events
    shown = [line for line in lines if line.startswith("event ")]
    assert shown == [f"event {event.id} {event.status_text}" for event in logged]
    assert "table logs at block 1000" in lines
    assert lines[-1] == "completed"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["drained", "killed"])
def test_resumes_across_a_gateway_restart(start_example, gateway, sim, how):
    sim.set(blocks_per_second=0)
    example = start_example(gateway.address)
    example.out.expect("RUNNING")
    gateway.stop(how)
    sim.control("POST", "/jobs/1/events", count=4)
    sim.set(blocks_per_second=100_000)
    wait_until(lambda: example.err.text.count("reconnecting") >= 2)
    gateway.start()
    assert_completed_with_each_event_once(example, gateway)
    assert example.out.text.count("RUNNING") == 3


def test_replaces_a_silent_connection(start_example, start_gateway, sim):
    gateway = start_gateway("--heartbeat-interval", "100ms", controllers={"eu": sim})
    sim.set(blocks_per_second=0)
    with Relay(gateway.address) as relay:
        example = start_example(relay.address, impatient=True)
        example.out.expect("RUNNING")
        relay.silence()
        sim.set(blocks_per_second=100_000)
        assert_completed_with_each_event_once(example, gateway)
    assert re.search("reconnecting: .*heartbeat", example.err.text, re.IGNORECASE)


def test_waits_for_a_worker_by_the_errors_reason(start_example, gateway, sim):
    sim.set(blocks_per_second=100_000)
    sim.control("POST", "/workers/worker-1/kill")
    example = start_example(gateway.address)
    example.err.expect("waiting for a worker")
    sim.control("POST", "/workers/worker-1/start")
    assert_completed_with_each_event_once(example, gateway)


def test_reports_error_info(start_example, gateway, sim):
    sim.register(manifest={**json.loads(RAW_MANIFEST.read_text()), "start_block": 5})
    example = start_example(gateway.address)
    assert example.wait() == 1
    assert "reason=VERSION_EXISTS domain=amp-gateway controller=eu" in example.err.text


def test_a_failed_job_is_a_failure(start_example, gateway, sim):
    sim.control("POST", "/failures", status="FATAL", error={"stack_trace": ["disk full"]})
    example = start_example(gateway.address)
    assert example.wait() == 1
    assert "the job ended FATAL disk full" in example.err.text


def test_a_deleted_job_is_not_resumed(start_example, gateway, sim):
    sim.set(manual=True)
    example = start_example(gateway.address)
    example.out.expect("SCHEDULED")
    sim.control("POST", "/jobs/1/transition", status="ERROR")
    gateway.call("DeleteJob", job={"id": 1})
    assert example.wait() == 1
    assert "reason=JOB_NOT_FOUND" in example.err.text
    assert "reconnecting" not in example.err.text


def test_service_config_names_exactly_the_methods_without_side_effects():
    [config] = json.loads(SERVICE_CONFIG.read_text())["methodConfig"]
    assert config["retryPolicy"]["retryableStatusCodes"] == ["UNAVAILABLE"]
    assert sorted(f"{name['service']}.{name['method']}" for name in config["name"]) == sorted(
        method.full_name
        for method, _ in stubs.methods()
        if method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
    )


def test_service_config_makes_grpc_retry_a_read_and_not_a_write(start_server, sim):
    gateway = start_server(OperatedGateway, controller("eu", sim))
    sim.stop()
    options = [("grpc.service_config", SERVICE_CONFIG.read_text()), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(gateway.address, options) as channel:
        for rpc, attempts in (("GetJob", 4), ("StopJob", 1)):
            with fails_with("UNAVAILABLE"):
                gateway.call(rpc, channel=channel, job={"id": 1})
            gateway.wait_for(f'ampgw_calls_total{{code="UNAVAILABLE",method="{rpc}"}}', attempts)
