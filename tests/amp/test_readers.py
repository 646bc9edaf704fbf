"""A reader of `latest` sees no error and no lower block, through each kind of rollout."""

import pytest
from harness import wait_until
from rig import PATIENCE, WORKERS, Reader
from rig.project import ETH, PRUNE, derived, errors_in, label_of, labelled, raw_manifest

HEAD = 300
GAS = "acme/gas@latest"

pytestmark = pytest.mark.amp(head=HEAD, microbatch_max_interval=10)


@pytest.fixture
def published(amp, project):
    """`eth`, and `gas` with the label A, at the head. Gives the storage of `gas`."""
    project.write(ETH, labelled("A", f"ready.block = {HEAD}"))
    project.apply()
    return amp.storage(GAS)


def test_new_sql_and_a_replaced_version_on_a_growing_chain(amp, project, published):
    amp.chain.keep_growing()
    with Reader(amp, GAS):
        project.write(ETH, labelled("B", version="1.0.1"))
        project.apply(*PRUNE)
        assert (label_of(amp, GAS), published.files()) == ("B", [])

        replaced = amp.storage(GAS)
        project.write(ETH, labelled("C", version="1.0.1"))
        project.apply("--replace", *PRUNE)
        assert (label_of(amp, GAS), replaced.files()) == ("C", [])
        amp.assert_follows_the_chain(GAS, "per_block")
    project.assert_plan_is_empty()


def test_new_options_and_a_new_raw_manifest_on_a_growing_chain(amp, project, published):
    raw = amp.storage("acme/eth@latest")
    amp.chain.keep_growing()
    with Reader(amp, "acme/eth@latest", "blocks"), Reader(amp, GAS):
        project.write(ETH + "deploy.concurrency = 2", labelled("A"))
        project.apply(*PRUNE)
        assert amp.job_of("acme/eth@latest")["descriptor"]["max_writers"] == 2
        amp.assert_follows_the_chain(GAS, "per_block")

        project.write_next_eth(labelled("A", version="1.1.0"))
        project.apply(*PRUNE)
        assert amp.column(GAS, "per_block")[0] == 1
        assert raw.files() + published.files() == []
        amp.assert_follows_the_chain(GAS, "per_block")
    project.assert_plan_is_empty()


def test_a_derived_version_whose_job_was_deleted(amp, project, published):
    amp.delete_job(GAS)
    project.write(ETH, labelled("B", version="1.0.1"))
    with Reader(amp, GAS):
        project.apply(*PRUNE)
    assert (label_of(amp, GAS), published.files()) == ("B", [])


def test_another_source_does_not_stand_in_for_a_deleted_job(amp, project, published):
    amp.delete_job(GAS)
    project.write_json("short.json", raw_manifest() | {"start_block": 1})
    short = '[datasets.short]\nversion = "1.0.0"\nmanifest = "short.json"\ndeploy.end_block = 50'
    project.write(ETH, short, labelled("B", version="1.0.1").replace('"eth" }', '"short" }'))
    assert errors_in(project.plan(status=2)) == ["HEIGHT_UNKNOWN"]


def test_a_raw_version_whose_job_was_deleted_needs_ready(amp, project):
    project.write(ETH + f"ready.block = {HEAD}")
    project.apply()
    amp.delete_job("acme/eth@latest")
    with Reader(amp, "acme/eth@latest", "blocks"):
        project.write_next_eth()
        assert errors_in(project.plan(status=2)) == ["HEIGHT_UNKNOWN"]
        project.write_next_eth(f"ready.block = {HEAD}")
        project.apply(*PRUNE)
    assert amp.column("acme/eth@latest", "blocks") == list(range(1, HEAD + 1))


def test_ready_below_the_served_height(amp, project, published):
    project.write(ETH, labelled("B", "ready.block = 20", version="1.0.1"))
    with Reader(amp, GAS):
        project.apply(*PRUNE)
    assert (label_of(amp, GAS), published.files()) == ("B", [])


def test_an_old_version_with_an_empty_table(amp, project, ampgw):
    project.write(ETH + f"ready.block = {HEAD}")
    project.apply()
    # The chain has not reached its first block, so a table over it stays empty.
    amp.register("other/future@1.0.0", raw_manifest() | {"start_block": 10 * HEAD})
    future = amp.deploy("other/future@1.0.0")
    wait_until(lambda: amp.request("GET", f"/jobs/{future}/progress")["tables"], timeout=PATIENCE)
    tables = {
        "per_block": "SELECT block_num, 'A' AS label FROM eth.blocks",
        "later": "SELECT block_num FROM future.blocks",
    }
    ampgw.run(
        "datasets derive acme/gas@1.0.0 --dependency eth=acme/eth@1.0.0",
        "--dependency=future=other/future@1.0.0",
        *(f"--table={name}={sql}" for name, sql in tables.items()),
    )
    amp.deploy("acme/gas@1.0.0")
    amp.wait_for_blocks(GAS, "per_block", HEAD)
    assert amp.height(GAS, "later") == -1

    tables["later"] = "SELECT block_num FROM eth.blocks"
    project.write(ETH, derived("gas", version="1.0.1", **tables))
    with Reader(amp, GAS):
        project.apply(*PRUNE)
    assert amp.height(GAS, "later") == HEAD


@pytest.mark.parametrize("version,flags", [("1.0.2", []), ("1.0.0", ["--replace"])])
def test_going_back_to_a_version_that_fell_behind(amp, project, published, version, flags):
    project.write(ETH, labelled("B", version="1.0.1"))
    project.apply()
    amp.stop_job("acme/gas@1.0.0")
    amp.chain.mine_to(2 * HEAD)
    amp.wait_for_blocks(GAS, "per_block", 2 * HEAD)
    abandoned = amp.storage(GAS)

    project.write(ETH, labelled("A", version=version))
    with Reader(amp, GAS):
        project.apply(*flags, *PRUNE)
    assert (label_of(amp, GAS), abandoned.files()) == ("A", [])


def test_a_restart_and_a_drain_under_a_wait(amp, project, ampgw, published):
    project.write(ETH, labelled("B", f"ready.block = {HEAD + 10}", version="1.0.1"))
    with Reader(amp, GAS):
        applying = ampgw.start("apply --yes --project", project.folder)
        applying.out.expect("acme/gas: per_block: block")
        ampgw.run(f"jobs restart {amp.job_of('acme/gas@dev')['id']} --worker {WORKERS[0]}")
        ampgw.run(f"workers drain {WORKERS[0]}")
        amp.chain.mine_to(HEAD + 10)
        assert applying.wait(PATIENCE) == 0, applying.out.text + applying.err.text
    assert (label_of(amp, GAS), amp.height(GAS, "per_block")) == ("B", HEAD + 10)
