"""What record_release.py and test_released.py both do, so that their results can be compared."""

import os
import re
import subprocess

from google.protobuf.json_format import MessageToDict

from .paths import BIN_DIR, SOURCE_DIR
from .pki import Authority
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
    files = {"ca.pem": authority.pem}
    files |= {name: name.encode() for name in re.findall(r'token_file = "(.+)"', text)}
    for name, content in {**files, "gateway.toml": text.encode()}.items():
        (folder / name).write_bytes(content)
    variables = {name: name for name in re.findall(r'token_env = "(.+)"', text)}
    command = [BIN_DIR / "amp-gateway", "--config", folder / "gateway.toml", "--check-config"]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )


def fill(gateway, sim, name):
    """Gives every list of a November controller several rows. Returns a manifest's hash."""
    sim.set(blocks_per_second=100000)
    sim.control("POST", "/workers/worker-2/start")
    for dataset, start in (("eth@1.0.0", 0), ("eth@2.0.0", 1), ("other@1.0.0", 0)):
        sim.register(f"acme/{dataset}", MANIFEST | {"start_block": start})
    for version in ("2.0.0", "1.0.0"):
        deployed = gateway.call(
            "DeployDataset", controller=name, dataset=f"acme/eth@{version}", end_block=5
        )
        job = f"/jobs/{deployed.sync_job.id}"
        wait_until(lambda job=job: sim.request("GET", job)["status"] == "COMPLETED")
    for each in "ab":
        named = {"controller": name, "name": each, "kind": "evm-rpc"}
        gateway.call("PutProvider", **named, config_json='{"network": "mainnet"}')
        gateway.call("PutConfigMap", **named, namespace="acme", data_json="{}")
    return deployed.manifest_hash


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
