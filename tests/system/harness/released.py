"""What record_release.py and test_released.py both do, so that their results can be compared."""

import importlib
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import text_format
from google.protobuf.json_format import MessageToDict

from .ampgw import Ampgw
from .issuer import Key, key_set
from .paths import BIN_DIR, SOURCE_DIR
from .pki import Authority
from .stubs import error_info
from .waiting import wait_until

RELEASED_DIR = SOURCE_DIR / "tests/released"
# The fields that say which row it is.
ROW_KEYS = ["controller", "namespace", "name", "version", "dataset", "hash", "id", "node_id"]
# Tokens hold its hash, so it is not the example, which may change.
COLUMN = {"name": "block_num", "type": "UInt64", "nullable": False}
TABLE = {"network": "mainnet", "schema": {"arrow": {"fields": [COLUMN]}}}
MANIFEST = {"kind": "evm-rpc", "network": "mainnet", "tables": {"blocks": TABLE}}


def check_config(text, folder):
    """Runs --check-config beside the files and variables that `text` names."""
    authority = Authority()
    authority.issue("gateway").write(folder)
    files = {"ca.pem": authority.pem, "keys.json": key_set(Key("one")).encode()}
    files |= {name: name.encode() for name in re.findall(r'token_file = "(.+)"', text)}
    for name, content in {**files, "gateway.toml": text.encode()}.items():
        (folder / name).write_bytes(content)
    variables = {name: name for name in re.findall(r'token_env = "(.+)"', text)}
    command = [BIN_DIR / "amp-gateway", "--config", folder / "gateway.toml", "--check-config"]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )


def _project_messages():
    return importlib.import_module("amp.gateway.v1.project_service_pb2")


def expected_project(folder):
    text = (folder / "expected.textproto").read_text()
    return text_format.Parse(text, _project_messages().Project())


def read_project(folder):
    """The `Project` that `ampgw plan` sends for `folder`, which must have no mistake."""
    messages, sent = _project_messages(), []

    def plan(request, _context):
        sent.append(messages.PlanProjectRequest.FromString(request).project)
        return messages.PlanProjectResponse(plan={}).SerializeToString()

    methods = {"PlanProject": grpc.unary_unary_rpc_method_handler(plan)}
    service = grpc.method_handlers_generic_handler("amp.gateway.v1.ProjectService", methods)
    server = grpc.server(ThreadPoolExecutor(1), [service])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        Ampgw(f"127.0.0.1:{port}").run("plan --project", folder)
    finally:
        server.stop(None)
    (project,) = sent
    return project


def fill(gateway, sim, name):
    """Gives every list of a November controller several rows. Returns a manifest's hash."""
    # MANIFEST lacks tables, so it syncs only where Amp uses its built-in list of them.
    sim.set(blocks_per_second=100000, features={"manifest_tables": False})
    sim.control("POST", "/workers/worker-2/start")
    hashes = {
        dataset: sim.register(f"acme/{dataset}", MANIFEST | {"start_block": start})["manifest_hash"]
        for dataset, start in (("eth@1.0.0", 0), ("eth@2.0.0", 1), ("other@1.0.0", 0))
    }
    for version in ("2.0.0", "1.0.0"):
        composite = sim.deploy(f"acme/eth@{version}", end_block="5")
        job = f"/jobs/{composite + 1}"
        wait_until(lambda job=job: sim.request("GET", job)["status"] == "COMPLETED")
    # The recorded rows have these ids, whatever the simulator's other jobs log in between.
    log = sim.request("GET", "/jobs/2/events")
    for event, number in zip(log["events"], (2, 4, 6), strict=True):
        event["id"] = number
    sim.fault(method="GET", route="/jobs/2/events", body=log)
    for each in "ab":
        named = {"controller": name, "name": each, "kind": "evm-rpc"}
        gateway.call("PutProvider", **named, config_json='{"network": "mainnet"}')
        gateway.call("PutConfigMap", **named, namespace="acme", data_json="{}")
    return hashes["eth@1.0.0"]


def page(gateway, rpc, request, token=""):
    """One row's page, reduced to what a later release must also give, and the next token."""
    fresh = [("cache-control", "no-cache")]
    response = gateway.call(rpc, **request, page_size=1, page_token=token, metadata=fresh)
    fields = MessageToDict(response, preserving_proto_field_name=True)
    missed = [each["controller"] for each in fields.pop("unreachable", [])]
    ((row,),) = (value for value in fields.values() if isinstance(value, list))
    if rpc == "ListConfigMaps":
        del row["id"]  # A generation is random.
    found = {"row": {key: row[key] for key in ROW_KEYS if key in row}, "unreachable": missed}
    return found, response.next_page_token


def events_after(gateway, token):
    """The ids of the events that a watch of job 1 gets, to its end."""
    stream = gateway.call("WatchJob", job={"id": 1}, resume_token=token, omit_progress=True)
    return [event.id for response in stream for event in response.events]


def jobs_sent(gateway, request, token, timeout=20):
    """What WatchJobs sends until it has caught up: `controller/job` with its events' ids."""
    stream = gateway.call("WatchJobs", **request, resume_token=token, timeout=timeout)
    sent = {}
    for response in stream:
        assert not any(state.reset for state in response.controllers)
        for change in response.changes:
            events = sent.setdefault(f"{change.job.controller}/{change.job.id}", [])
            events += [event.id for event in change.events]
        if all(state.caught_up for state in response.controllers):
            stream.cancel()
            return sent
    raise AssertionError("WatchJobs ended")


def sync_sent(gateway, request, token, timeout=20):
    """What WatchSync follows, the ids of its events, and its end: OK, a reason or a code."""
    sent = {"dataset": "", "events": [], "end": "OK"}
    try:
        for response in gateway.call("WatchSync", **request, resume_token=token, timeout=timeout):
            sent["dataset"] = response.dataset
            sent["events"] += [event.id for event in response.events]
    except grpc.RpcError as error:
        gave_up = error.code() == grpc.StatusCode.FAILED_PRECONDITION
        sent["end"] = error_info(error).reason if gave_up else error.code().name
    return sent


SENT_BY = {"WatchJobs": jobs_sent, "WatchSync": sync_sent}
