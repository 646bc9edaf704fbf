"""The guard finds the readers of a table: in any SQL that Amp takes, and at any distance."""

import pytest
from harness import wait_until
from rig import PATIENCE, Reader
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


def test_a_reader_of_logs_also_needs_blocks(amp, project, ampgw):
    block = amp.chain.transfer(1)
    sql = "SELECT block_num FROM eth.logs"
    project.write(ETH, derived("reader", f"ready.block = {block}", rows=sql))
    project.apply()
    refused = ampgw.run("revisions deactivate acme/eth@1.0.0 blocks --yes", status=1).err.text
    assert "WOULD_BREAK" in refused and "acme/reader" in refused, refused

    # A job looks for `blocks` when it starts.
    ampgw.run(f"jobs restart {amp.job_of('acme/reader@latest')['id']}")
    blocks = [block, amp.chain.transfer(2)]
    wait_until(lambda: amp.column("acme/reader@latest", "rows") == blocks, timeout=PATIENCE)


def test_a_reader_needs_the_version_two_levels_up(amp, project, ampgw):
    def derive(dataset, source):
        table = "--table=blocks=SELECT block_num FROM source.blocks"
        ampgw.run(f"datasets derive {dataset} --dependency source={source}", table)

    project.write(ETH)
    project.apply()
    derive("acme/mid", "acme/eth@1.0.0")
    mid = amp.pin("acme/mid@dev")
    amp.deploy(mid)
    amp.wait_for_blocks(mid, "blocks", 20)
    derive("acme/top@1.0.0", mid)
    amp.deploy("acme/top@1.0.0")
    amp.wait_for_blocks("acme/top@latest", "blocks", 20)
    # With no job, version or `dev`, the manifest in between is no reader in its own right.
    amp.delete_job(mid)
    project.write_next_eth()
    project.apply()
    derive("acme/mid", "acme/eth@1.1.0")

    with Reader(amp, "acme/top@latest", "blocks"):
        refused = ampgw.run("retire acme/eth@1.0.0 --delete-data --yes", status=1).err.text
    assert "HAS_READERS" in refused and "acme/top" in refused, refused
    amp.assert_follows_the_chain("acme/eth@1.0.0", "blocks")
