"""Retiring and pruning delete what they name, and nothing that is in use."""

import pytest
from rig import QueryError
from rig.project import ETH, PRUNE, label_of, labelled

GAS = "acme/gas@latest"


@pytest.fixture(autouse=True)
def published(project):
    project.write(ETH, labelled("A", "ready.block = 20"))
    project.apply()


def test_a_whole_dataset_goes_with_one_command(amp, project, ampgw):
    project.write(ETH, labelled("B", version="1.0.1"))
    project.apply()
    project.write(ETH, labelled("C", version="1.0.2"))
    project.apply("--no-publish")
    revisions = [f"acme/gas@{revision}" for revision in ("1.0.0", "1.0.1", "latest", "dev")]
    stored = [amp.storage(revision) for revision in revisions]
    assert "HAS_READERS" in ampgw.run("retire acme/eth --yes", status=1).err.text

    retiring = ampgw.start("retire acme/gas --delete-data", columns=200)
    retiring.out.expect("[y/N]")
    for named in ("version 1.0.0", "version 1.0.1", "files of 3 tables", "the dataset itself"):
        assert named in retiring.out.text
    retiring.type("y\n")
    assert retiring.wait() == 0, retiring.out.text

    for revision, storage in zip(revisions, stored):
        assert storage.files() == []
        with pytest.raises(QueryError, match="(?i)not found"):
            amp.height(revision, "per_block")
    assert [job["descriptor"]["dataset_name"] for job in amp.jobs()] == ["eth"]
    amp.assert_follows_the_chain("acme/eth@latest", "blocks")
    assert "DATASET_NOT_FOUND" in ampgw.run("retire acme/gas --yes", status=7).err.text


def test_a_prune_leaves_a_colleagues_backfill(amp, project):
    project.write(ETH, labelled("B", version="1.0.1"))
    project.apply("--no-publish")
    backfill = amp.pin("acme/gas@dev")

    project.write(ETH, labelled("A"))
    project.apply(*PRUNE)
    assert label_of(amp, backfill) == "B"
    amp.assert_follows_the_chain(backfill, "per_block")


def test_the_data_that_a_prune_left_is_offered_again(amp, project, ampgw):
    old = amp.storage(GAS)
    project.write(ETH, labelled("B", version="1.0.1"))
    project.apply("--prune")
    assert old.files()
    assert "apply --prune --delete-data deletes" in ampgw.text("plan --project", project.folder)
    assert "table per_block" in ampgw.text("plan --project", project.folder, *PRUNE)
    project.apply(*PRUNE)
    assert (label_of(amp, GAS), old.files()) == ("B", [])
