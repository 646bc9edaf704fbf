"""A project is applied, and a service follows it to its data."""

from harness import wait_until
from rig import PATIENCE
from rig.project import ETH, derived, label_of, labelled

TRANSFER = "Transfer(address indexed from, address indexed to, uint256 value)"
TRANSFERS = f"""
SELECT block_num, evm_decode_log(topic1, topic2, topic3, data, '{TRANSFER}')['value'] AS amount
FROM eth.logs
WHERE topic0 = evm_topic('{TRANSFER}')
"""


def transfers(amp):
    rows = amp.query('SELECT block_num, amount FROM "acme/tokens@latest".transfers ORDER BY 1')
    return [(row["block_num"], int(row["amount"])) for row in rows]


def test_a_service_follows_an_applied_project_to_its_data(amp, project, client):
    early = amp.chain.transfer(5)
    project.write(ETH, derived("tokens", f"ready.block = {early}", transfers=TRANSFERS))
    project.apply()
    assert transfers(amp) == [(early, 5)]

    watch = client.watch_sync(dataset="acme/tokens", until_block=40, timeout=PATIENCE)
    assert not next(watch).reached
    amp.chain.mine_to(39)
    amp.chain.transfer(7)
    *_, last = watch
    assert last.reached
    assert transfers(amp) == [(early, 5), (40, 7)]
    project.assert_plan_is_empty()


def test_an_apply_outlasts_its_gateway_and_a_catalog_follows(amp, project, ampgw, gateway, client):
    project.write(ETH, labelled("first", "ready.block = 30"))
    with client.catalog() as catalog:
        apply = ampgw.start("apply --yes --project", project.folder)
        apply.out.expect("acme/gas: waiting")
        gateway.restart()
        apply.err.expect("Reconnected.")
        amp.chain.mine_to(30)
        assert apply.wait(PATIENCE) == 0
        assert label_of(amp, "acme/gas@latest") == "first"
        wait_until(lambda: len(catalog.datasets()) == 2, "the catalog", PATIENCE)
        served = amp.request("GET", "/datasets/acme/gas/versions/latest")["manifest_hash"]
        wait_until(lambda: catalog.get("acme/gas").latest_hash == served, "latest", PATIENCE)
        assert catalog.resolve("acme/gas@1.0.0").manifest_hash == served
    project.assert_plan_is_empty()
