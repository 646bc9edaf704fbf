"""`plan --compile` finds what only an apply found, and leaves nothing behind."""

from rig.chain import TOKEN
from rig.project import CHAIN, derived, errors_in

SCRATCH = "/datasets/acme/_ampgw_scratch/versions"


def graph(gas="block_num, gas_used", top="SELECT * FROM gas.t", *keys):
    reader = derived("top", *keys, t=top).replace('eth = "eth"', 'gas = "gas"')
    return [CHAIN, derived("gas", t=f"SELECT {gas} FROM eth.blocks"), reader]


def devs(amp):
    names = ["eth", "gas", "top", "_ampgw_scratch"]
    return [amp.request("GET", f"/datasets/acme/{name}/versions")["special_tags"] for name in names]


def test_bad_sql_below_a_new_dataset_fails_the_plan(amp, project):
    for sql in ["SELEKT nonsense", "SELECT miner FROM gas.t", "SELECT count(*) FROM gas.t"]:
        project.write(*graph("block_num", sql))
        assert errors_in(project.plan()) == []
        assert errors_in(project.plan("--compile", status=2)) == ["INVALID_SQL"]
    assert devs(amp) == [{}] * 4 and amp.jobs() == []


def test_bad_sql_in_a_check_fails_the_plan(project):
    for sql in ["SELEKT 1", "SELECT nope FROM self.t GROUP BY nope", "SELECT * FROM self.nope"]:
        project.write(*graph("block_num", "SELECT * FROM gas.t", f'checks.c.sql = "{sql}"'))
        assert errors_in(project.plan("--compile", status=2)) == ["INVALID_SQL"], sql


def test_a_condition_with_the_wrong_types_fails_the_plan(amp, project):
    block = amp.chain.transfer(1)

    def write(*conditions):
        tables = {
            f"t{at}": f"SELECT l.block_num FROM eth.logs l {one}"
            for at, one in enumerate(conditions)
        }
        check = (
            f'checks.c.sql = "SELECT count(*) FROM eth.logs l {conditions[0]} HAVING count(*) > 1"'
        )
        project.write(CHAIN, derived("gas", check, **tables))

    for wrong in [
        f"WHERE address = '{TOKEN}'",
        f"WHERE block_num > 0 AND address NOT IN ('{TOKEN}', '0x')",
        "WHERE timestamp > 1700000000",
        "JOIN eth.transactions t ON t.tx_hash = l.tx_hash AND t.value / 1e6 > 1",
    ]:
        write(wrong)
        assert errors_in(project.plan("--compile", status=2)) == ["INVALID_SQL"] * 2, wrong
    write(
        f"WHERE address = {TOKEN} AND timestamp > '2020-01-01T00:00:00Z'",
        f"WHERE address IN ({TOKEN}) AND CAST(block_num AS TEXT) IN ('{block}', '0')",
        "JOIN eth.transactions t ON t.tx_hash = l.tx_hash WHERE CAST(t.value AS DOUBLE) / 1e6 < 1",
    )
    project.plan("--compile", "--strict")
    project.apply("--skip-check", "c")
    assert [amp.column("acme/gas@latest", f"t{at}") for at in range(3)] == [[block]] * 3


def test_a_key_that_this_amp_would_drop_fails_the_plan(project):
    project.write(*graph("block_num", "SELECT * FROM gas.t", 'tables.t.sorted_by = ["block_num"]'))
    assert errors_in(project.plan("--compile", status=2)) == ["UNSUPPORTED_FEATURE"]


def test_the_versions_that_bump_compiles_will_apply(amp, ampgw, project):
    project.write(*graph())
    project.apply()
    before = devs(amp), amp.jobs()
    # As an interrupted run leaves it.
    left = amp.pin("acme/gas@latest").split("@")[1]
    amp.request(
        "POST", "/datasets", {"namespace": "acme", "name": "_ampgw_scratch", "manifest": left}
    )
    assert amp.request("GET", SCRATCH)["special_tags"]

    project.write(*graph("block_num"))
    assert "acme/top  1.0.0 -> 2.0.0  breaking" in ampgw.text(
        "bump --compile --project", project.folder
    )
    plan = project.plan("--compile", "--strict")
    assert not any(one.get("known_at_apply") for one in plan["datasets"])
    assert (devs(amp), amp.jobs()) == before
    project.apply("--plan", plan["fingerprint"])
    amp.assert_follows_the_chain("acme/top@2.0.0", "t")


def test_a_preview_shares_the_chain(amp, project):
    project.write(*graph())
    project.apply()
    project.apply("--namespace", "pr_7")
    assert [job["descriptor"]["dataset_namespace"] for job in amp.jobs()].count("pr_7") == 2
    amp.assert_follows_the_chain("pr_7/top@latest", "t")
