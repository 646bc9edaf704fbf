"""Checks run on the new data, through Amp's query server, before readers get it."""

import json

import pytest
from rig.project import CHAIN, derived, label_of, labelled
from rig.reader import Reader


@pytest.fixture
def query_url(amp):
    return ["--query-url", f"http://{amp.query_server.address}"]


def check(name, sql):
    return f"checks.{name}.sql = {json.dumps(sql)}"


def test_a_failing_check_keeps_readers_on_the_old_version(amp, ampgw, project, query_url):
    is_good = check("is_good", "SELECT block_num, label FROM self.per_block WHERE label <> 'good'")
    project.write(CHAIN, labelled("good", is_good))
    assert "CHECKS_NOT_RUN" in project.apply(status=2)
    assert amp.jobs() == []
    printed = project.apply(*query_url)
    assert "acme/gas: read 1 table, passed 1 check\n" in printed
    assert "acme/eth: read 3 tables; no rows in logs, transactions\n" in printed
    ampgw.run("check --project", project.folder, *query_url)

    project.write(CHAIN, labelled("bad", is_good, version="1.0.1"))
    with Reader(amp, "acme/gas@latest"):
        printed = project.apply(*query_url, status=3)
    assert "check is_good gives 21 rows" in printed
    assert printed.count('"label":"bad"') == 5
    assert label_of(amp, "acme/gas@latest") == "good"
    # What is published is still good.
    ampgw.run("check --project", project.folder, *query_url)

    project.apply("--skip-check", "gas.is_good")
    assert label_of(amp, "acme/gas@latest") == "bad"
    ran = ampgw.run("check --json --project", project.folder, *query_url, status=3)
    assert [(one["check"], one["row_count"]) for one in ran.out.objects() if not one["passed"]] == [
        ("is_good", "21")
    ]


def test_each_form_of_check_gives_the_rows_that_break_it(amp, ampgw, project, query_url):
    sql = 'SELECT block_num, block_num % 2 AS "Odd", nullif(block_num, 3) AS "from" FROM eth.blocks'
    passing = [
        'tables.t.unique = ["block_num", "from", ["Odd", "block_num"]]',
        'tables.t.not_null = ["Odd"]',
        check(
            "whole",
            "SELECT eth.block_num FROM eth.blocks eth LEFT JOIN self.t ON t.block_num = eth.block_num"
            " WHERE t.block_num IS NULL AND 'eth.blocks' <> '' ; -- self.t",
        ),
        check(
            "counted", "WITH n AS (SELECT count(*) AS c FROM self.t) SELECT c FROM n WHERE c = 0"
        ),
        check(
            "listed", "SELECT * FROM self.t a, eth.blocks b WHERE a.block_num = b.block_num + 99"
        ),
        check("named", 'SELECT * FROM "acme/eth@dev".logs ORDER BY block_num LIMIT 3'),
    ]
    project.write(CHAIN, derived("gas", *passing, t=sql))
    assert project.plan("--compile", "--strict")["has_changes"]
    assert "passed 8 checks" in project.apply(*query_url)

    failing = [
        'tables.t.unique = ["Odd"]',
        'tables.t.not_null = ["from"]',
        check("cut_off", "SELECT * FROM self.t WHERE 1 / (block_num - block_num) = 1"),
        check("typo", "SELECT nope FROM self.t"),
    ]
    project.write(CHAIN, derived("gas", *failing, t=sql))
    printed = ampgw.run("check --project", project.folder, *query_url, status=3).out.text
    assert "check unique_t_Odd gives 2 rows" in printed
    assert "check not_null_t_from gives 1 row" in printed
    assert "check cut_off could not run: the query failed while it ran" in printed
    assert "check typo could not run" in printed and "No field named nope" in printed


def test_a_group_that_passes_is_published_beside_one_that_fails(amp, project, query_url):
    project.write(CHAIN)
    project.apply(*query_url)
    apart = '"acme/eth@1.0.0"'
    fails = labelled("a", check("none", "SELECT * FROM self.per_block"), name="bad")
    passes = labelled("b", 'tables.per_block.unique = ["block_num"]', name="good")
    project.write(fails.replace('"eth"', apart), passes.replace('"eth"', apart))
    project.apply(*query_url, status=3)
    assert label_of(amp, "acme/good@latest") == "b"
    assert "bad" not in [one["name"] for one in amp.request("GET", "/datasets")["datasets"]]
