"""Two teams on one gateway, configured as docs/teams.md shows."""

import json

from harness.operated import OperatedGateway, bearer, caller, controller, fails_with
from harness.paths import RAW_MANIFEST

NAMESPACES = 'namespaces = { payments = "admin", chain = "reader" }'


def register(gateway, token, dataset, start_block=0, **options):
    manifest = json.loads(RAW_MANIFEST.read_text()) | {"start_block": start_block}
    fields = {"dataset": dataset, "manifest_json": json.dumps(manifest), **options}
    return gateway.call("RegisterDataset", metadata=bearer(token), **fields).dataset.manifest_hash


def start(start_server, sim):
    config = controller("eu", sim) + caller("root", "admin", 'token_env = "ROOT"')
    config += caller("payments", "none", 'token_env = "PAYMENTS"\n' + NAMESPACES)
    env = {"ROOT": "root", "PAYMENTS": "payments"}
    return start_server(OperatedGateway, config, "--log-format", "json", env=env)


def test_a_team_has_its_own_namespaces_only(start_server, sim):
    gateway = start(start_server, sim)
    for dataset in ("chain/eth@1.0.0", "other/eth@1.0.0"):
        register(gateway, "root", dataset)
    register(gateway, "payments", "payments/eth@1.0.0", 1)
    with fails_with("PERMISSION_DENIED", "operator in the namespace"):
        register(gateway, "payments", "chain/eth@2.0.0")
    listed = gateway.call("ListDatasets", metadata=bearer("payments")).datasets
    assert [dataset.namespace for dataset in listed] == ["chain", "payments"]


def test_the_audit_line_has_the_overrides_and_both_hashes(start_server, sim):
    gateway = start(start_server, sim)
    first = register(gateway, "payments", "payments/eth@1.0.0", 1)
    second = register(gateway, "payments", "payments/eth@1.0.0", 2, replace=True)
    gateway.call(
        "DeployDataset", metadata=bearer("payments"), dataset="payments/eth@1.0.0", force=True
    )
    gateway.call("DeleteDataset", metadata=bearer("payments"), dataset="payments/eth", force=True)
    gateway.stop()
    lines = [json.loads(line) for line in gateway.log().splitlines()]
    assert [
        (line["options"], line["hash_before"], line["hash_after"])
        for line in lines
        if line["message"] == "audit"
    ] == [
        ("", "", first),
        ("replace: true", first, second),
        ("force: true", second, second),
        ("force: true", second, ""),
    ]
