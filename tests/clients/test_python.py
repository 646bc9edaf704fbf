"""What only the Python package has: keywords, options, and the ways in which its loops end."""

import ast
import asyncio
import datetime
import graphlib
import importlib.util
import inspect
import json
import os
import pickle
import re
import signal
import sys
import threading

import grpc
import pytest
from harness import BIN_DIR, SOURCE_DIR, stubs, wait_until
from harness.operated import OperatedGateway, add_job, caller, controller
from harness.pki import LOOPBACK, Authority
from harness.refuser import RetiringRefuser
from harness.relay import Relay
from world import manifest

sys.path.append(str(SOURCE_DIR / "client/python/src"))

import amp_gateway
from amp_gateway import GatewayError, _connection, _methods, aio, connect, v1
from amp_gateway.testing import LocalGateway

JOB = {"id": 1}


@pytest.fixture
def gateway(start_server, sim):
    add_job(sim)
    return start_server(OperatedGateway, controller("eu", sim), "--heartbeat-interval", "100ms")


def test_every_rpc_is_a_method_with_every_field_in_both_forms():
    for method, _ in stubs.methods():
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()
        for form in (amp_gateway, aio):
            parameters = inspect.signature(getattr(form.Gateway, name)).parameters
            assert set(method.input_type.fields_by_name) <= set(parameters), name


def test_keywords_replace_fields_of_a_copy_of_the_request():
    request = v1.WatchJobsRequest(controllers=["eu"], namespace="acme", include_settled=True)
    since = datetime.datetime.fromisoformat("1970-01-01T02:00:05+02:00")
    built = _methods.build(
        v1.WatchJobsRequest, request, controllers=["us"], include_settled=False, since=since
    )
    assert built == v1.WatchJobsRequest(controllers=["us"], namespace="acme", since={"seconds": 5})
    assert request.controllers == ["eu"]
    lag = _methods.build(v1.WaitSyncRequest, None, until_lag=datetime.timedelta(minutes=1))
    assert lag.until_lag.seconds == 60
    assert _methods.build(v1.WaitSyncRequest, None, until_block=0).HasField("until_block")


def test_a_mistaken_request_is_refused_before_anything_is_sent(gateway):
    with connect(gateway.address) as client:
        with pytest.raises(TypeError, match="controllers takes a list"):
            client.watch_jobs(controllers="eu")
        with pytest.raises(TypeError, match="expected a GetDatasetRequest"):
            client.get_dataset("acme/eth")
        with pytest.raises(ValueError, match="only one of end_block and latest"):
            client.deploy_dataset(dataset="acme/eth", end_block=5, latest=True)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"target": "https://127.0.0.1:1"}, "no scheme"),
        ({"token": ""}, "is empty"),
        ({"token": "Bearer secret"}, "one word"),
        ({"token": "secret\r\nx: y"}, "one word"),
        ({"amp_tokens": {"e u": "secret"}}, "letters, digits"),
        ({"amp_tokens": {"eu": "secret", "EU": "secret"}}, "two tokens"),
        ({"token_file": "/dev/zero"}, "larger than"),
        ({"ca_file": os.devnull}, "not PEM"),
        ({"key_file": os.devnull}, "together"),
        ({"tls": False, "server_name": "gateway"}, "contradicts"),
        ({"heartbeat_timeout": 0}, "positive"),
        ({"tokn": "secret"}, "unexpected keyword argument 'tokn'"),
    ],
)
def test_bad_options_name_the_cause_and_not_the_token(options, text):
    with pytest.raises((ValueError, TypeError), match=text) as caught:
        connect(**options)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("target", "options", "kind"),
    [
        ("gateway.invalid:1620", {"token": "t"}, "tls"),
        ("127.0.0.1.invalid:1620", {"amp_tokens": {"eu": "t"}}, "tls"),
        ("gateway.invalid:1620", {"token": "t", "tls": False}, "plain"),
        ("gateway.invalid:1620", {}, "plain"),
        ("[::1]:1620", {"token": "t"}, "plain"),
        ("localhost:1620", {"tls": True}, "tls"),
    ],
)
def test_a_token_leaves_this_machine_encrypted_unless_told_otherwise(
    monkeypatch, target, options, kind
):
    monkeypatch.setattr(grpc, "secure_channel", lambda *_: "tls")
    monkeypatch.setattr(grpc, "insecure_channel", lambda *_: "plain")
    assert _connection.Settings(target, options).open_channel(grpc) == kind


def test_a_token_file_keeps_its_last_token_while_it_is_replaced(tmp_path):
    path = tmp_path / "token"
    path.write_text("one")
    settings = _connection.Settings("localhost:1", {"amp_token_files": {"EU": path}})
    for change, token in (
        (path.unlink, "one"),
        (path.touch, "one"),
        (lambda: path.write_text("two"), "two"),
    ):
        change()
        assert settings.tokens(None) == {"amp-token-eu": token}


def test_mutual_tls(start_server, sim, tmp_path):
    authority = Authority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    authority.issue("gateway", LOOPBACK).write(tmp_path)
    authority.issue("me").write(tmp_path, "me")
    config = controller("eu", sim) + caller("me", "reader", 'certificate = "me"')
    config += '[tls]\ncertificate_file = "server.pem"\nkey_file = "server.key"\n'
    gateway = start_server(OperatedGateway, config + 'client_ca_file = "ca.pem"\n')
    pair = {"certificate_file": tmp_path / "me.pem", "key_file": tmp_path / "me.key"}
    with connect(gateway.address, ca_file=tmp_path / "ca.pem", **pair) as client:
        assert list(client.list_jobs()) == []
        with pytest.raises(GatewayError, match="PERMISSION_DENIED"):
            client.stop_job(job=JOB)


def test_a_partial_list_is_given_only_on_request(start_gateway, start_sim, sim):
    add_job(sim)
    down = start_sim()
    down.stop()
    gateway = start_gateway(controllers={"eu": sim, "us": down})
    with connect(gateway.address) as client:
        rows = client.list_jobs(allow_partial=True)
        assert [job.id for job in rows] == [1]
        assert [each.controller for each in rows.unreachable] == ["us"]
        with pytest.raises(amp_gateway.IncompleteListError, match="us: ") as caught:
            list(client.list_jobs().pages())
    assert caught.value.metadata == {"controllers": "us"}


def test_a_write_that_times_out_has_an_unknown_outcome(gateway, sim):
    with connect(gateway.address) as client:
        client.get_job(job=JOB)
        sim.fault(method="PUT", hang=True)
        with pytest.raises(amp_gateway.OutcomeUnknownError) as caught:
            client.stop_job(job=JOB, timeout=2)
    gateway.stop(signal.SIGKILL)  # A drain would wait for Amp.
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.reason) == (amp_gateway.OutcomeUnknownError, "OUTCOME_UNKNOWN")


def test_a_long_write_outlasts_a_retired_connection(gateway):
    text = json.dumps(manifest("block_num")) + " " * 1_000_000
    with RetiringRefuser(gateway.address, b"evm-rpc", 1) as relay, connect(relay.address) as client:
        assert client.register_manifest(manifest_json=text).hash
    assert relay.refused == 1


def test_a_watch_that_cannot_connect_ends_by_its_timeout_or_on_retry(gateway):
    def give_up(error, _):
        raise error

    gateway.stop()
    with connect(gateway.address) as client:
        with pytest.raises(GatewayError, match="DEADLINE_EXCEEDED"):
            client.wait_job(job=JOB, timeout=0.3)
        with pytest.raises(GatewayError, match="GATEWAY_UNREACHABLE"):
            next(client.watch_jobs(on_retry=give_up))


def test_a_slow_reader_is_not_taken_for_a_silent_connection(gateway):
    breaks = []
    with Relay(gateway.address) as relay, connect(relay.address, heartbeat_timeout=2) as client:
        slow = client.watch_job(job=JOB, on_retry=lambda *why: breaks.append(why))
        next(slow)
        clock = client.watch_job(job=JOB)
        for _ in range(30):  # Heartbeats, so at least 3 s.
            next(clock)
        for _ in range(40):
            next(slow)
    assert breaks == []


def test_leaving_a_loop_frees_its_stream_and_closing_ends_the_others(gateway):
    with connect(gateway.address) as client:
        for _ in client.watch_jobs():
            gateway.wait_for("ampgw_streams", 1)
            break
        gateway.wait_for("ampgw_streams", 0)
        watch, ends = client.watch_jobs(), []

        def wait():
            with pytest.raises(GatewayError) as caught:
                client.wait_job(job=JOB)
            ends.append(caught.value.code)

        threads = [
            threading.Thread(target=each) for each in (wait, lambda: ends.append(list(watch)))
        ]
        for thread in threads:
            thread.start()
        gateway.wait_for("ampgw_streams", 2)
    wait_until(lambda: len(ends) == 2)
    assert grpc.StatusCode.CANCELLED in ends and watch.cancelled
    wait_until(lambda: not [t for t in threading.enumerate() if t.name.startswith("amp-gateway")])
    with pytest.raises(GatewayError, match="closed"):
        client.get_job(job=JOB)


def test_asyncio_ends_a_watch_by_break_by_its_tasks_cancellation_and_by_closing(gateway):
    async def streams(count):
        await asyncio.to_thread(gateway.wait_for, "ampgw_streams", count)

    async def drain(watch):
        async for _ in watch:
            pass

    async def main():
        async with aio.connect(gateway.address) as client:
            async for _ in client.watch_jobs():
                await streams(1)
                break
            await streams(0)
            task = asyncio.create_task(drain(client.watch_jobs()))
            await streams(1)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            await streams(0)
            watch = client.watch_jobs()
            task = asyncio.create_task(drain(watch))
            waiting = asyncio.create_task(client.wait_job(job=JOB))
            await streams(2)
        await task
        assert watch.cancelled
        with pytest.raises(GatewayError, match="closed"):
            await waiting

    asyncio.run(main())


def test_asyncio_reports_a_write_that_closing_cuts_short(gateway, sim):
    async def main():
        async with aio.connect(gateway.address) as client:
            write = asyncio.create_task(client.stop_job(job=JOB))
            await asyncio.to_thread(
                wait_until, lambda: "PUT /jobs/{id}/stop" in sim.request_counts()
            )
        with pytest.raises(amp_gateway.OutcomeUnknownError):
            await write

    sim.fault(method="PUT", hang=True)
    asyncio.run(main())
    gateway.stop(signal.SIGKILL)


def test_apply_project_gives_each_step_in_its_last_state(start_gateway, start_sim):
    gateway = start_gateway(controllers={"eu": start_sim()})
    raw = (SOURCE_DIR / "examples/manifests/eth.json").read_text()
    eth = {"name": "eth", "version": "1.0.0", "manifest_json": raw, "deploy": {"end_block": 10}}
    with connect(gateway.address) as client:
        plan = client.apply_project(project={"namespace": "acme", "datasets": [eth]})
    assert [step.state for step in plan.datasets[0].steps] == [v1.PROJECT_STEP_STATE_DONE] * 4


def test_no_modules_import_each_other():
    """Imports within functions and for type checkers count too."""
    root, imports = SOURCE_DIR / "client/python/src", {}
    for path in root.rglob("*.py"):
        package = ".".join(path.relative_to(root).parent.parts)
        found = imports[f"{package}.{path.stem}".removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found.update(each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for name in (f"{base}.{each.name}" for each in node.names):
                    place = root / name.replace(".", "/")
                    is_module = place.is_dir() or place.with_suffix(".py").exists()
                    found.add(name if is_module else base)
    assert "amp_gateway._sync_rpcs" in imports["amp_gateway._sync"]
    graphlib.TopologicalSorter(imports).prepare()


def test_a_local_gateway_takes_flags_and_says_why_it_did_not_start(monkeypatch, tmp_path):
    monkeypatch.setenv("AMPGW_BIN_DIR", str(BIN_DIR))
    with LocalGateway(gateway_flags=["--poll-interval", "1s"]) as local:
        assert list(local.client.list_jobs()) == []
    with pytest.raises(RuntimeError, match="(?s)amp-gateway did not start.*--no-such-flag"):
        LocalGateway(gateway_flags=["--no-such-flag"])
    monkeypatch.setenv("AMPGW_BIN_DIR", str(tmp_path))
    with pytest.raises(RuntimeError, match="cannot run amp-sim: .* put it on PATH"):
        LocalGateway()
