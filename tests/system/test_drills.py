"""On-call drills. Each breaks a pipeline, runs what `ampgw` prints, and sees the data advance."""

import json
from pathlib import Path

import pytest
from harness import Sim
from harness.advice import commands_in, follow
from harness.ampgw import Ampgw
from harness.paths import RAW_MANIFEST
from harness.waiting import wait_until

RAW, MID, TOP = "acme/eth@1.0.0", "acme/mid@1.0.0", "acme/top@1.0.0"
NETWORK = json.loads(RAW_MANIFEST.read_text())["network"]


def advances(ampgw: Ampgw, sim: Sim, dataset: str = TOP) -> None:
    beyond = sim.control("GET", "/settings")["head"] + 2
    ampgw.run(f"sync wait {dataset} --until-block {beyond} --timeout 25s")


def diagnose(ampgw: Ampgw, dataset: str, *expected: str) -> str:
    text: str = ampgw.text(f"sync diagnose {dataset}")
    for words in expected:
        assert words in text, text
    return text


@pytest.fixture
def pipeline(ampgw: Ampgw, sim: Sim) -> None:
    """Three layers on worker-1, as jobs 1 to 3, at the head of a chain that grows."""
    sim.set(head=100, head_blocks_per_second=20)
    sim.register(RAW)
    ampgw.run(
        f"datasets derive {MID} --dependency s={RAW} --table", "t=SELECT gas_used FROM s.blocks"
    )
    ampgw.run(f"datasets derive {TOP} --dependency s={MID} --table", "t=SELECT gas_used FROM s.t")
    for dataset in (RAW, MID, TOP):
        ampgw.run(f"datasets deploy {dataset}")
    advances(ampgw, sim)


@pytest.mark.usefixtures("pipeline")
def test_a_worker_dies(ampgw: Ampgw, sim: Sim) -> None:
    sim.control("POST", "/workers/worker-2/start")
    ampgw.run("jobs restart 1 --worker worker-2")
    ampgw.run("status --check")
    sim.control("POST", "/workers/worker-1/kill")
    screen = ampgw.run("status --check", status=3).out.text
    rows = [line.split()[:3] for line in screen.splitlines() if line.startswith("acme/")]
    assert rows == [
        ["acme/mid", "1.0.0", "worker"],
        ["acme/top", "1.0.0", "worker"],
        ["acme/eth", "1.0.0", "ok"],
    ]
    follow(ampgw, screen)
    advances(ampgw, sim)
    ampgw.run("status --check")

    sim.control("POST", "/workers/worker-1/start")
    assert ampgw.text("workers drain worker-2").count("MOVED") == 3
    assert "no unsettled jobs" in ampgw.text("workers drain worker-2")
    advances(ampgw, sim)


@pytest.mark.usefixtures("pipeline")
def test_three_layers_wait_for_one_dead_source(ampgw: Ampgw, sim: Sim) -> None:
    sim.control("POST", "/workers/worker-2/start")
    ampgw.run("jobs restart 1 --worker worker-2")
    advances(ampgw, sim)
    sim.control("POST", "/workers/worker-2/kill")
    follow(ampgw, diagnose(ampgw, TOP, f"{TOP} -> {MID} -> {RAW}: worker dead"))
    advances(ampgw, sim)


@pytest.mark.usefixtures("pipeline")
def test_the_chain_stops(ampgw: Ampgw, sim: Sim) -> None:
    sim.set(head_blocks_per_second=0)
    ampgw.run(f"sync wait {TOP} --until-block {sim.control('GET', '/settings')['head']}")
    text = diagnose(ampgw, TOP, "Verdict: unknown", "no block was seen to be added")
    sim.set(head_blocks_per_second=20)
    follow(ampgw, text)
    advances(ampgw, sim)


@pytest.mark.usefixtures("pipeline")
def test_a_table_is_rebuilt_under_its_reader(ampgw: Ampgw, sim: Sim) -> None:
    change = ampgw.run(f"revisions deactivate {RAW} blocks --yes --force")
    assert f"{MID} reads blocks" in change.err.text
    follow(ampgw, diagnose(ampgw, RAW, "does not hold blocks"))
    advances(ampgw, sim, RAW)
    text = diagnose(ampgw, MID, "Verdict: dependency rebuilt")
    assert "provider" not in text
    follow(ampgw, text)
    advances(ampgw, sim, MID)
    # Every derived job reads its raw ancestor's `blocks`, whatever its SQL says.
    follow(ampgw, diagnose(ampgw, TOP, "jobs restart eu/3"))
    advances(ampgw, sim)


@pytest.mark.usefixtures("pipeline")
@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_a_dependency_changes(ampgw: Ampgw, sim: Sim, tmp_path: Path, how: str) -> None:
    other = tmp_path / "other.json"
    other.write_text(RAW_MANIFEST.read_text().replace('"gas_used"', '"gas"'))
    if how == "deleted":
        ampgw.run("datasets register acme/eth@2.0.0", other)
        change = ampgw.run(f"datasets delete-version {RAW} --yes --force")
    else:
        change = ampgw.run(f"datasets register {RAW} --replace --force", other)
    assert "its job 2 will fail at its next start" in change.err.text
    assert "will not start again" in ampgw.run(f"datasets deploy {MID}").err.text
    shown = next(line for line in ampgw.text("jobs list").splitlines() if "none (@" in line)
    assert "evm-rpc" in ampgw.text("datasets get acme/eth" + shown.split("(")[1].split(")")[0])

    follow(ampgw, diagnose(ampgw, MID, "Verdict: will not restart"))
    sim.control("POST", "/workers/worker-1/start")
    advances(ampgw, sim)


@pytest.mark.usefixtures("pipeline")
def test_an_end_block_that_the_tables_have_passed(ampgw: Ampgw, sim: Sim) -> None:
    ampgw.run("jobs stop 3")
    ampgw.run("jobs wait 3", status=3)
    deploy = ampgw.run(f"datasets deploy {TOP} --end-block 50 --wait", status=3)
    ampgw.run("status --check", status=3)
    text = diagnose(ampgw, TOP, "Verdict: end block passed")
    assert commands_in(text) == commands_in(deploy.err.text)
    follow(ampgw, text)
    advances(ampgw, sim)


def test_a_provider_is_missing_and_then_wrong(
    ampgw: Ampgw, sim: Sim, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def write_provider(network: str, url: str) -> None:
        text = f'kind = "evm-rpc"\nnetwork = "{network}"\nurl = "{url}"\n'
        (tmp_path / f"{network}.toml").write_text(text)

    monkeypatch.chdir(tmp_path)
    sim.set(require_provider=True, chain_url="http://right.test", head_blocks_per_second=20)
    write_provider("elsewhere", "http://right.test")
    assert "restart worker-1" in ampgw.text("providers put elsewhere elsewhere.toml")
    sim.register(RAW)
    ampgw.run(f"datasets deploy {RAW}")
    wait_until(lambda: '"ERROR"' in ampgw.text("jobs list --json"))

    write_provider(NETWORK, "http://wrong.test")
    follow(ampgw, diagnose(ampgw, RAW, "Amp lists no provider"))
    wait_until(lambda: '"ERROR"' in ampgw.text("jobs list --json"))
    text = diagnose(ampgw, RAW, 'restart the process of worker "worker-1"')
    sim.control("POST", "/workers/worker-1/start")
    follow(ampgw, text)
    wait_until(lambda: "RUNNING" in ampgw.text("jobs list"))

    text = diagnose(ampgw, RAW, "from an earlier attempt", "Check the provider")
    write_provider(NETWORK, "http://right.test")
    ampgw.run(f"providers put {NETWORK.replace('-', '_')} {NETWORK}.toml")
    sim.control("POST", "/workers/worker-1/start")
    follow(ampgw, text)
    advances(ampgw, sim, RAW)


@pytest.mark.usefixtures("pipeline")
def test_the_database_is_down(ampgw: Ampgw, sim: Sim) -> None:
    sim.set(database_down=True, database_timeout_seconds=5)
    assert (
        "probably its database" in ampgw.run(f"sync diagnose {TOP} --no-cache", status=6).err.text
    )
    sim.set(database_down=False)
    wait_until(lambda: ampgw.start("status --check").wait() == 0)
    advances(ampgw, sim)


@pytest.mark.usefixtures("pipeline")
def test_a_delete_is_refused_and_its_advice_does_it_safely(ampgw: Ampgw, sim: Sim) -> None:
    assert "[WOULD_BREAK]" in ampgw.run("datasets delete acme/top --yes", status=1).err.text
    asked = ampgw.run("datasets delete acme/top", columns=200, status=1).out.text
    assert "Job 3 runs on" in asked and "[y/N]" not in asked

    (retire,) = commands_in(ampgw.text("datasets delete acme/top --validate-only"))
    follow(ampgw, f"  {retire} --yes")
    assert ampgw.run("datasets delete acme/top --yes").err.text == ""
    assert ampgw.json("revisions list --dataset acme/top")["revisions"] == []
    advances(ampgw, sim, MID)
