"""A project is applied, and a service follows it to its data."""

from rig import PATIENCE
from rig.project import ETH, derived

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
