"""`ampgw rollback`, while a reader queries `latest`."""

import pytest
from rig.project import CHAIN, derived, label_of, labelled
from rig.reader import Reader


def reader(name, version):
    sql = f"SELECT block_num, label, '{name}' AS who FROM gas.per_block"
    return derived(name, version=version, per_block=sql).replace('eth = "eth"', 'gas = "gas"')


@pytest.mark.amp(head=60, microbatch_max_interval=10)
def test_readers_get_the_previous_content_and_never_a_lower_block(amp, ampgw, project):
    project.write(CHAIN, labelled("old"), reader("top", "1.0.0"))
    project.apply()
    late = reader("late", "1.0.0")
    project.write(CHAIN, labelled("new", version="1.0.1"), reader("top", "1.0.1"), late)
    project.apply()
    # The old version falls behind, and must catch up first.
    amp.stop_job("acme/gas@1.0.0")
    amp.chain.mine_to(120)
    amp.wait_for_blocks("acme/top@latest", "per_block", 120)

    with Reader(amp, "acme/gas@latest"), Reader(amp, "acme/top@latest"):
        printed = ampgw.text("rollback acme/gas --yes --project", project.folder)
    assert [label_of(amp, f"acme/{name}@latest") for name in ["gas", "top", "late"]] == ["old"] * 3
    assert amp.pin("acme/top@latest") == amp.pin("acme/top@1.0.0")
    assert 'datasets.gas: set version = "1.0.2", and restore what it was in 1.0.0' in printed
    assert 'datasets.late: set version = "1.0.1"\n' in printed

    project.write(
        CHAIN, labelled("old", version="1.0.2"), reader("top", "1.0.2"), reader("late", "1.0.1")
    )
    project.assert_plan_is_empty()
    amp.assert_follows_the_chain("acme/late@latest", "per_block")
