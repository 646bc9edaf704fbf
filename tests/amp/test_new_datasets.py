"""A new derived dataset is not published behind its sources."""

import pytest
from rig import Reader
from rig.project import ETH, labelled


@pytest.mark.amp(head=300, microbatch_max_interval=10)
def test_its_first_reader_gets_every_block(amp, project):
    project.write(ETH)
    printed = project.apply()
    amp.wait_for_blocks("acme/eth@latest", "blocks", 300)
    project.write(ETH, labelled("A"))
    with Reader(amp, "acme/gas@latest", new=True) as reader:
        project.apply()
    assert reader.heights == [300]
    # The raw dataset had no block to reach.
    assert "%" not in printed and "caught up" not in printed, printed


# The raw backfill must take several steps.
@pytest.mark.amp(head=2000)
def test_an_end_at_latest_is_the_head_and_not_where_the_source_was(amp, project):
    project.write(ETH, labelled("A", "deploy.latest = true"))
    with Reader(amp, "acme/gas@latest", new=True) as reader:
        project.apply()
    assert reader.heights == [2000]
    project.assert_plan_is_empty()
