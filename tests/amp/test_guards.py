"""The guard finds the readers of a table in any SQL that Amp takes."""

import pytest
from rig.project import ETH, derived

READERS = {
    "dollar quotes": "SELECT $$it's$$ AS x FROM eth.logs",
    "nested comment": "SELECT /* a /* b */ it's */ 'it''s' AS x FROM eth.logs",
}


@pytest.mark.parametrize("sql", READERS.values(), ids=READERS)
def test_deactivating_a_table_names_its_reader(amp, project, client, sql):
    block = amp.chain.transfer(1)
    project.write(ETH, derived("reader", f"ready.block = {block}", rows=sql))
    project.apply()
    # Its one row comes from the one log.
    assert amp.column("acme/reader@latest", "rows", "x") == ["it's"]

    impact = client.deactivate_revision(
        dataset="acme/eth@1.0.0", table_name="logs", validate_only=True
    ).impact
    assert "acme/reader" in [effect.dataset.split("@")[0] for effect in impact.effects], impact
    assert amp.column("acme/eth@latest", "logs") == [block]
