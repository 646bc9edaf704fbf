"""Two names with one manifest share its tables."""

import contextlib

import pytest
from harness.ampgw import Ampgw
from rig import PATIENCE, Reader
from rig.project import ETH, PRUNE, Project, label_of, labelled

RIGHTS = {
    "ops": 'role = "admin"',
    "red": 'role = "none"\nnamespaces = { red = "admin" }',
    "blue": 'role = "none"\nnamespaces = { blue = "admin" }',
}


@pytest.fixture
def callers(amp, start_gateway, tmp_path):
    """An `Ampgw` for each caller of `RIGHTS`."""
    config = ""
    for name, rights in RIGHTS.items():
        (tmp_path / name).write_text(name * 16)
        config += f'[callers.{name}]\ntoken_file = "{name}"\n{rights}\n'
    (tmp_path / "gateway.toml").write_text(config)
    gateway = start_gateway("--config", tmp_path / "gateway.toml", controllers={"staging": amp})

    class Caller(Ampgw):
        def __init__(self, name):
            super().__init__(gateway.address, PATIENCE)
            self._token_file = tmp_path / name

        def command(self, line, *words):
            return super().command(line, *words, "--token-file", self._token_file)

    with contextlib.ExitStack() as running:
        yield {name: running.enter_context(contextlib.closing(Caller(name))) for name in RIGHTS}


def test_a_renamed_dataset_takes_over_the_job_and_later_deletes_the_tables(amp, project, ampgw):
    gas, fees = "acme/gas@latest", "acme/fees@latest"
    project.write(ETH, labelled("A", "ready.block = 20"))
    project.apply()
    shared = amp.storage(gas)
    amp.chain.keep_growing()

    with Reader(amp, fees, new=True):
        with Reader(amp, gas):
            project.write(ETH, labelled("A", name="fees"))
            renamed = project.apply(*PRUNE)
            exported = ampgw.json("export acme --project", project.folder / "exported")["project"]
            project.write(ETH, labelled("A", name="fees"), labelled("B", version="1.0.1"))
            project.apply()
            ampgw.run("retire acme/gas@1.0.0 --delete-data --yes")
        amp.assert_follows_the_chain(fees, "per_block")
        assert amp.job_of(fees)["status"] == "RUNNING"
        assert "acme/fees: deployed" not in renamed, renamed
        assert not any(each.get("deploy", {}).get("disabled") for each in exported["datasets"])

        # The tables keep the name that made them, also once it is gone.
        ampgw.run("retire acme/gas --delete-data --yes")
        project.write(ETH, labelled("C", name="fees", version="1.0.1"))
        project.apply(*PRUNE)
    assert (label_of(amp, fees), shared.files()) == ("C", [])


def test_a_prune_leaves_the_tables_that_an_unpublished_project_reads(amp, project, ampgw, tmp_path):
    project.write(ETH)
    project.apply()
    # Its `eth` has only `dev`, and no job of its own.
    blue = Project(tmp_path / "blue", ampgw, "blue")
    blue.write(ETH, labelled("A", "ready.block = 20"))
    blue.apply("--no-publish")

    project.write_next_eth()
    with Reader(amp, "blue/eth@dev", "blocks"):
        project.apply(*PRUNE)
    amp.assert_follows_the_chain("blue/gas@dev", "per_block")
    blue.apply()
    assert amp.column("blue/gas@latest", "per_block") == list(range(22))


def test_two_teams_with_one_raw_manifest(amp, callers, tmp_path):
    red, blue = (Project(tmp_path / f"{name}s", callers[name], name) for name in ("red", "blue"))
    for team in (red, blue):
        team.write(ETH + "ready.block = 20")
        team.apply()
    shared = amp.storage("blue/eth@latest")

    with Reader(amp, "blue/eth@latest", "blocks"):
        red.write_next_eth()
        red.apply(*PRUNE)
        retire = "retire red/eth@1.0.0 --delete-data --yes"
        assert "MANIFEST_IN_USE" in callers["red"].run(retire, status=1).err.text
        amp.assert_follows_the_chain("blue/eth@latest", "blocks")

        callers["ops"].run(retire)
        amp.assert_follows_the_chain("blue/eth@latest", "blocks")
        # Red made the tables, but no longer has a claim on them.
        callers["blue"].run(f"jobs restart {amp.job_of('blue/eth@latest')['id']}")
        amp.assert_follows_the_chain("blue/eth@latest", "blocks")
    callers["blue"].run("retire blue/eth --delete-data --yes")
    assert shared.files() == []
    amp.assert_follows_the_chain("red/eth@latest", "blocks")
