"""`status --check` fails exactly when a query fails or its data is frozen, and its advice ends both."""

import json
import re

import pytest
from harness import wait_until
from harness.advice import commands_in, follow
from rig import MARCH, PATIENCE, WORKERS, QueryError
from rig.project import ETH, PRUNE, derived, raw_manifest
from rig.provider import Provider

MID = derived("mid", numbers="SELECT block_num FROM eth.blocks")
TOP = """
[datasets.top]
version = "1.0.0"
dependencies = { mid = "mid" }
tables.numbers.sql = "SELECT block_num FROM mid.numbers"
"""
TABLES = {"acme/eth": "blocks", "acme/mid": "numbers", "acme/top": "numbers"}


@pytest.fixture
def pipeline(amp, project, ampgw):
    project.write(ETH, MID, TOP)
    project.apply()
    assert_well(amp, ampgw)


def assert_well(amp, ampgw, tables=TABLES, flags=""):
    for dataset, table in tables.items():
        wait_until(lambda d=dataset, t=table: answers(amp, d, t), f"{dataset} to answer", PATIENCE)
        amp.assert_follows_the_chain(f"{dataset}@latest", table)
    ampgw.run(f"status --check {flags}")


def answers(amp, dataset, table):
    try:
        amp.height(f"{dataset}@latest", table)
    except QueryError:
        return False
    return True


def failing_check(ampgw, flags="", **expected):
    """Gives the screen. `expected` has the health of each `latest` that is trouble, by name."""
    rows = json.loads(ampgw.run(f"status --check --json {flags}", status=3).out.text)["datasets"]
    found = {
        row["dataset"].split("/")[1]: row["health"].removeprefix("HEALTH_")
        for row in rows
        if row.get("trouble") and row["role"] == "MANIFEST_ROLE_LATEST"
    }
    assert found == expected, rows
    return ampgw.run(f"status --check {flags}", status=3).out.text


def frozen_check(amp, ampgw, frozen, flags="", **expected):
    """The same, and those datasets miss a block that was mined before the check."""
    amp.chain.mine_to(head := amp.chain.head() + 1)
    if "acme/eth" not in frozen:
        amp.wait_for_blocks("acme/eth@latest", "blocks", head)
    screen = failing_check(ampgw, flags, **expected)
    for dataset in frozen:
        assert amp.height(f"{dataset}@latest", TABLES[dataset]) < head
    return screen


def held_up_by_eth(health):
    return {"eth": health, "mid": "SOURCE_TROUBLE", "top": "SOURCE_TROUBLE"}


def test_a_version_two_levels_up_is_deleted(amp, ampgw, project):
    amp.register()
    ampgw.run("datasets deploy acme/eth@1.0.0")
    for name, source, table in [("mid", "eth", "blocks"), ("top", "mid", "numbers")]:
        ampgw.run(
            f"datasets derive acme/{name}@1.0.0 --dependency s=acme/{source}@1.0.0 --table",
            f"numbers=SELECT block_num FROM s.{table}",
        )
        ampgw.run(f"datasets deploy acme/{name}@1.0.0")
    project.write_next_eth()
    project.apply()
    assert_well(amp, ampgw)

    amp.request("DELETE", "/datasets/acme/eth/versions/1.0.0")
    assert not answers(amp, "acme/mid", "numbers") and not answers(amp, "acme/top", "numbers")
    screen = failing_check(ampgw, mid="DEPENDENCY_DELETED", top="DEPENDENCY_DELETED")
    assert len(commands_in(screen)) == 1
    follow(ampgw, screen)
    assert_well(amp, ampgw)


@pytest.mark.usefixtures("pipeline")
def test_a_source_that_is_pinned_by_hash_loses_its_name(amp, ampgw):
    job = json.loads(ampgw.text("datasets jobs acme/eth --json"))["jobs"][0]["id"]
    amp.request("DELETE", "/datasets/acme/eth")
    assert_well(amp, ampgw, {"acme/mid": "numbers", "acme/top": "numbers"})

    ampgw.run(f"jobs stop {job}")
    wait_until(lambda: "STOPPED" in ampgw.text(f"jobs get {job}"), "the stop", PATIENCE)
    follow(ampgw, failing_check(ampgw, mid="SOURCE_TROUBLE", top="SOURCE_TROUBLE"))
    assert_well(amp, ampgw, {"acme/mid": "numbers", "acme/top": "numbers"})


def test_latest_has_no_tables(amp, ampgw):
    amp.register()
    assert not answers(amp, "acme/eth", "blocks")
    follow(ampgw, failing_check(ampgw, eth="NO_TABLES"))
    assert_well(amp, ampgw, {"acme/eth": "blocks"})


@pytest.mark.usefixtures("pipeline")
def test_a_table_is_deactivated(amp, ampgw):
    ampgw.run("revisions deactivate acme/eth@1.0.0 logs --yes")
    assert not answers(amp, "acme/eth", "logs")
    amp.assert_follows_the_chain("acme/top@latest", "numbers")
    follow(ampgw, failing_check(ampgw, eth="TABLE_MISSING"))
    assert_well(amp, ampgw)
    block = amp.chain.transfer(1)
    wait_until(lambda: amp.height("acme/eth@latest", "logs") == block, "the log", PATIENCE)


@pytest.mark.usefixtures("pipeline")
@pytest.mark.parametrize("health", ["STOPPED", "NO_JOB"])
def test_the_job_is_stopped_or_deleted(amp, ampgw, health):
    (amp.stop_job if health == "STOPPED" else amp.delete_job)("acme/eth@latest")
    screen = frozen_check(amp, ampgw, TABLES, **held_up_by_eth(health))
    assert len(commands_in(screen)) == 1
    assert "Nothing can be repaired safely" in ampgw.text("repair --yes")
    frozen_check(amp, ampgw, TABLES, **held_up_by_eth(health))
    follow(ampgw, screen)
    assert_well(amp, ampgw)


@pytest.mark.parametrize("first_name", ["stays", "is deleted"])
def test_the_job_of_another_name_has_stopped(amp, ampgw, first_name):
    amp.register("old/eth@1.0.0")
    ampgw.run("datasets deploy old/eth@1.0.0")
    amp.register("acme/eth@1.0.0")
    assert_well(amp, ampgw, {"acme/eth": "blocks"})
    amp.stop_job("old/eth@latest")
    if first_name == "is deleted":
        amp.request("DELETE", "/datasets/old/eth")
    follow(ampgw, frozen_check(amp, ampgw, ["acme/eth"], "--namespace acme", eth="STOPPED"))
    assert_well(amp, ampgw, {"acme/eth": "blocks"})


@pytest.mark.usefixtures("pipeline")
def test_readers_are_wedged_and_repair_restarts_each_layer(amp, ampgw):
    ampgw.run("revisions deactivate acme/eth@1.0.0 blocks --yes --force")
    ampgw.run(f"jobs restart {amp.job_of('acme/eth@latest')['id']}")
    frozen_check(amp, ampgw, ["acme/mid", "acme/top"], mid="WEDGED", top="SOURCE_TROUBLE")
    assert "restarted job" in ampgw.text("repair --yes")
    amp.assert_follows_the_chain("acme/mid@latest", "numbers")
    follow(ampgw, frozen_check(amp, ampgw, ["acme/top"], top="WEDGED"))
    assert_well(amp, ampgw)


@pytest.mark.parametrize("fault", ["hang", 401])
def test_the_provider_fails(amp, ampgw, project, fault):
    flags = "--max-lag 8s"
    with Provider(amp) as provider:
        amp.chain.keep_growing()
        project.write(ETH, MID, TOP)
        project.apply()
        assert_well(amp, ampgw, flags=flags)

        provider.set_fault(fault)
        failed = lambda: ampgw.start(f"status --check {flags}").wait(PATIENCE) == 3
        wait_until(failed, "the check to fail", PATIENCE)
        screen = frozen_check(amp, ampgw, TABLES, flags, **held_up_by_eth("STALE"))
        assert "Check that the provider of mainnet" in screen
        provider.set_fault(None)
        follow(ampgw, screen)
        assert_well(amp, ampgw, flags=flags)


def test_what_has_reached_its_end_raises_nothing(amp, ampgw, project):
    project.write(ETH + "deploy.end_block = 15", MID, TOP)
    project.apply()
    rows = json.loads(ampgw.run("status --check --json --max-lag 1ms").out.text)["datasets"]
    assert [row["health"] for row in rows] == ["HEALTH_COMPLETE"] * 3


def test_freshness_is_unknown_with_no_lag_and_no_earlier_reading(amp, ampgw, project):
    project.write(ETH + "ready.block = 20")
    project.apply()
    checked = ampgw.run("status --check")
    assert ("freshness unknown" in checked.out.text) == (amp.release == MARCH)
    assert ("freshness of 1 dataset is unknown" in checked.err.text) == (amp.release == MARCH)


@pytest.mark.usefixtures("pipeline")
def test_workers_die_and_two_repairs_move_their_jobs(amp, ampgw):
    ampgw.run(f"workers drain {WORKERS[1]}")
    assert_well(amp, ampgw)
    for worker in amp.workers.values():
        worker.kill()
    wait_until(lambda: "yes" not in ampgw.text("workers list"), "both to be dead", PATIENCE)
    dead = dict.fromkeys(["eth", "mid", "top"], "WORKER_DEAD")
    screen = frozen_check(amp, ampgw, TABLES, **dead)
    assert screen.count("Start a worker") == 1 and not commands_in(screen)

    repairs = [ampgw.start("repair --watch --yes --dead-for 5s --interval 200ms") for _ in "ab"]
    for repair in repairs:
        repair.out.expect("Start a worker")
    amp.workers[WORKERS[1]].start()
    assert_well(amp, ampgw)
    assert sum(repair.out.text.count("restarted job") for repair in repairs) == 3


@pytest.mark.usefixtures("pipeline")
def test_a_fatal_job_is_restarted_once_it_can_be(amp, ampgw):
    deactivated = ampgw.run("revisions deactivate acme/mid@1.0.0 numbers --yes --force")
    amp.stop_job("acme/top@latest")
    amp.deploy("acme/top@1.0.0")
    wait_until(lambda: amp.job_of("acme/top@latest")["status"] == "FATAL", "FATAL", PATIENCE)
    failing_check(ampgw, mid="TABLE_MISSING", top="SOURCE_TROUBLE")
    assert "Nothing can be repaired safely" in ampgw.text("repair --yes")
    follow(ampgw, deactivated.err.text)
    frozen_check(amp, ampgw, ["acme/top"], top="FAILED")
    assert "restarted job" in ampgw.text("repair --yes")
    assert_well(amp, ampgw)


@pytest.mark.usefixtures("pipeline")
def test_a_plan_finds_a_table_that_is_gone_and_the_apply_repairs_it(amp, ampgw, project):
    ampgw.run("revisions deactivate acme/eth@1.0.0 blocks --yes --force")
    assert not answers(amp, "acme/eth", "blocks")
    project.plan("--exit-code", status=10)
    before = amp.height("acme/top@latest", "numbers")
    project.apply()
    assert min(amp.height(f"{name}@latest", table) for name, table in TABLES.items()) >= before
    assert_well(amp, ampgw)
    project.assert_plan_is_empty()


def test_a_reverted_project_is_drift_and_its_new_data_can_be_queried_first(amp, ampgw, project):
    project.write(ETH)
    project.apply()
    project.write_next_eth()
    (name,) = re.findall(r'^  (".+")\.TABLE$', project.apply("--no-publish"), re.MULTILINE)
    assert amp.query(f"SELECT min(block_num) AS first FROM {name}.blocks") == [{"first": 1}]
    project.apply()

    project.write_json("eth.json", raw_manifest())
    project.write(ETH)
    plan = project.plan("--exit-code", status=10)
    project.write(ETH.replace("1.0.0", plan["datasets"][0]["suggested_version"]))
    project.apply(*PRUNE)
    assert amp.column("acme/eth@latest", "blocks")[0] == 0
    project.assert_plan_is_empty()
