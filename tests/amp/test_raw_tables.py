"""A raw manifest that lacks tables of its kind. April's job would panic; March ignores them."""

import pytest
from amp_gateway import GatewayError
from rig import MARCH
from rig.project import ETH, raw_manifest


def names_the_missing_tables(text):
    return "logs" in text and "transactions" in text


def test_a_plan_refuses_it_only_where_it_cannot_sync(amp, project):
    project.write_json("eth.json", raw_manifest("blocks"))
    project.write(ETH + "deploy.end_block = 20")
    if amp.release == MARCH:
        project.apply()
        assert amp.column("acme/eth@latest", "blocks") == list(range(21))
        return
    (error,) = project.plan(status=2)["findings"]
    assert names_the_missing_tables(error["message"]), error
    assert names_the_missing_tables(project.apply(status=2))
    assert amp.jobs() == []


def test_a_deploy_refuses_it_only_where_it_cannot_sync(amp, client):
    amp.register(manifest=raw_manifest("blocks"))
    if amp.release == MARCH:
        client.deploy_dataset(dataset="acme/eth@1.0.0")
        amp.wait_for_blocks("acme/eth@latest", "blocks", 20)
        return
    with pytest.raises(GatewayError) as refused:
        client.deploy_dataset(dataset="acme/eth@1.0.0")
    assert names_the_missing_tables(refused.value.message), refused.value
    assert amp.jobs() == []
