"""`ampgw init`, `validate`, `bump` and `rollback`, and plans in Markdown."""

import json
import re

import pytest
from harness import SOURCE_DIR
from harness.ampgw import Ampgw

ABI = SOURCE_DIR / "examples/abi/erc20.json"
ADDRESS = "0x" + "11" * 20
INIT = f"init --namespace acme --abi usdc={ABI} --address usdc={ADDRESS} --start-block 5"
OWN = """
[datasets.own]
version = "1.0.0"   # Ours.
dependencies = { usdc = "usdc" }
tables.t.sql = 'SELECT block_num FROM usdc.transfer'
"""


@pytest.fixture
def toml(tmp_path, monkeypatch, sim):
    """It is in the current folder."""
    sim.set(blocks_per_second=100000)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project/amp-project.toml"


@pytest.fixture
def offline():
    return Ampgw("unix:no-gateway")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_init_writes_all_or_nothing(offline, toml, tmp_path):
    (tmp_path / "empty.json").write_text("[]")
    for words, cause in {
        f"--abi chain={ABI}": "another dataset",
        f"--abi USDC={ABI}": "lower-case",
        f"--abi {ABI}": "NAME=FILE",
        f"--abi a={tmp_path}/empty.json": "event",
        f"--abi a={ABI} --address b={ADDRESS}": "NAME=ADDRESS",
        f"--abi a={ABI} --address a=0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB47": "checksum",
        "--start-block 21,000": "--start-block",
        '--network main"net': "network",
    }.items():
        assert cause in offline.run(f"init --namespace acme {words}", status=2).err.text
    assert list(toml.parent.iterdir()) == []

    assert "approval, transfer" in offline.text(INIT)
    assert "2 datasets and 5 tables" in offline.text("validate --strict")
    before = toml.read_text()
    assert "FILE_EXISTS" in offline.run(f"init --namespace b --abi b={ABI}", status=1).err.text
    assert toml.read_text() == before and not (toml.parent / "abi/b.json").exists()


def test_init_takes_an_abi_that_is_in_place(offline, toml):
    own = toml.parent / "abi/usdc.json"
    own.parent.mkdir()
    own.write_text(artifact := json.dumps({"abi": json.loads(ABI.read_text())}))
    offline.run("init --namespace acme --abi usdc=./abi/usdc.json")
    offline.run("validate")
    assert own.read_text() == artifact


def test_the_example_in_a_new_project_is_valid(offline, toml):
    offline.run("init --namespace acme")
    toml.write_text(re.sub(r"^# (?=\[|\S+ =)", "", toml.read_text(), flags=re.MULTILINE))
    assert "2 datasets and 4 tables" in offline.text("validate --strict")


def test_validate_looks_at_every_controller(offline, toml):
    offline.run(INIT)
    toml.write_text(toml.read_text() + OWN.replace("block_num", "{{ colum }}"))
    assert "warning" in offline.text("validate")
    offline.run("validate --strict", status=2)
    staging = '[controllers.staging.datasets.usdc]\ndependencies.own = "own"\n'
    toml.write_text(toml.read_text() + staging)
    assert "on staging, its dependencies form a cycle" in offline.run("validate", status=2).out.text
    offline.run("validate --controller production")


def test_the_only_controller_gets_its_variables_unnamed(ampgw, sim, toml):
    ampgw.run(INIT)
    toml.write_text(
        toml.read_text() + "[controllers.eu]\nvars.start = 9\n[controllers.typo]\nvars.start = 1\n"
    )
    assert "UNKNOWN_CONTROLLER" in ampgw.text("apply --yes")
    assert sim.request("GET", "/datasets/acme/chain/versions/latest")["start_block"] == 9


def test_bump_then_rollback(ampgw, toml):
    ampgw.run(INIT)
    toml.write_text(toml.read_text() + OWN)
    toml.chmod(0o640)
    ampgw.run("apply --yes")
    assert "No version needs" in ampgw.text("bump")
    first = toml.read_text()

    edit(toml, ADDRESS, "0x" + "22" * 20)
    edit(toml, "SELECT block_num", "SELEKT block_num")
    broken = toml.read_text()
    assert "INVALID_SQL" in ampgw.run("bump --compile", status=2).out.text
    assert toml.read_text() == broken
    edit(toml, "SELEKT block_num", "SELECT block_num")
    changed = toml.read_text()
    ampgw.run("bump --compile")
    head, _, rest = changed.partition("[datasets.usdc]")
    assert toml.read_text() == head + "[datasets.usdc]" + rest.replace(
        '"1.0.0"', '"1.0.1"', 3
    ).replace('# version = "1.0.1"', '# version = "1.0.0"')
    assert toml.stat().st_mode & 0o777 == 0o640
    ampgw.run("apply --yes")

    toml.write_text(toml.read_text() + 'checks.some.sql = "SELECT * FROM self.t"\n')
    assert "add --yes" in ampgw.run("rollback usdc", status=2).err.text
    assert "own.some" in ampgw.run("rollback usdc --yes", status=2).err.text
    printed = ampgw.text("rollback usdc --yes --skip-check own.some")
    assert (
        'datasets.own: set version = "1.0.2"\n' in printed and "not in the project" not in printed
    )
    # As after `git revert`: the versions of the first commit hold what `latest` is.
    toml.write_text(first)
    ampgw.run("plan --exit-code")


def test_users_text_stays_in_code_in_markdown(ampgw, toml):
    ampgw.run(INIT)
    plan = ampgw.text("plan --format markdown")
    assert "| `acme/usdc` | `1.0.0` | new |" in plan
    hostile = "````\n@everyone <img src=x> [a](b) | `"
    toml.write_text(toml.read_text() + OWN.replace('"1.0.0"', json.dumps(hostile)))
    toml.write_text(toml.read_text() + "".join(f"datasets{n}{'x' * 900} = 1\n" for n in range(200)))
    plan = ampgw.run("plan --format markdown", status=2).out.text
    assert "@everyone" in plan and "more lines" in plan and len(plan) < 65536
    prose = re.sub(r"^(`{3,})\w+\n.*?^\1$", "", plan, flags=re.MULTILINE | re.DOTALL)
    assert " ".join(prose.split()) == "### Plan of `acme` for `eu` **The project has 201 errors.**"
