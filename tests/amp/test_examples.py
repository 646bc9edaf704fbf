"""Every example syncs."""

import json
import re
import shutil
import sys

import pytest
from harness import SOURCE_DIR
from harness.guide import Reader
from harness.toolchains import build_go, build_typescript
from harness.tools import run
from rig import PATIENCE

EXAMPLES = SOURCE_DIR / "examples"


def test_the_example_manifests_sync(amp, ampgw):
    assert sorted(file.name for file in (EXAMPLES / "manifests").iterdir()) == [
        "eth.json",
        "gas.json",
    ]
    block = amp.chain.transfer(1)
    for name in ("eth", "gas"):
        ampgw.run(f"datasets register acme/{name}@1.0.0", EXAMPLES / f"manifests/{name}.json")
        ampgw.run(f"datasets deploy acme/{name}@1.0.0 --end-block {block} --wait")
    assert amp.column("acme/eth@latest", "blocks") == list(range(block + 1))
    assert amp.column("acme/gas@latest", "gas_per_block") == list(range(block + 1))
    for table in ("logs", "transactions"):
        (row,) = amp.query(f'SELECT * FROM "acme/eth@latest".{table}')
        assert row["block_num"] == block


def test_the_example_project_syncs_and_takes_a_change(amp, ampgw, project, client):
    block = amp.chain.transfer(1)
    amp.chain.mine_to(1010)
    shutil.copytree(EXAMPLES / "project", project.folder, dirs_exist_ok=True)
    project.apply()
    assert amp.column("acme/gas@latest", "per_block") == list(range(1001))
    assert amp.column("acme/gas@latest", "fees") == [block]
    assert amp.column("acme/tokens@latest", "transfers") == [block]
    assert amp.column("acme/dashboard@latest", "token_activity") == [block]
    assert amp.column("acme/dashboard@latest", "busy_blocks") == []
    project.assert_plan_is_empty()

    run("sed", "-i", "s/gas_price/&, nonce/", "sql/fees.sql", cwd=project.folder)
    ampgw.run("bump --project", project.folder)
    project.apply("--prune")
    assert amp.column("acme/gas@latest", "fees", "nonce") == [0]
    run("sed", "-i", "/end_block/d", "amp-project.toml", cwd=project.folder)
    project.apply()
    client.wait_sync(dataset="acme/gas", until_block=1010, timeout=PATIENCE)
    assert amp.column("acme/gas@latest", "per_block") == list(range(1011))


@pytest.mark.amp(head=1010)
def test_the_tutorial_shows_what_a_real_amp_does(amp, gateway, start_server, tmp_path):
    page = (SOURCE_DIR / "docs/tutorial.md").read_text()
    page = re.sub(r"(?m)^\$ .* &\n", "", page).replace("127.0.0.1:1620", gateway.address)
    (tmp_path / "tutorial.md").write_text(page)
    Reader(start_server, tmp_path / "work").follow(tmp_path / "tutorial.md")
    assert amp.pin("acme/whales@latest") == amp.pin("acme/whales@1.0.0")
    assert amp.query('SELECT * FROM "acme/whales".big') == []


def readme_program(language, folder):
    """Builds the first program of a client's README, and gives the command that runs it."""
    package = SOURCE_DIR / "client" / language
    source = re.search(r"(?s)```(?:python|ts|go)\n(.*?)```", (package / "README.md").read_text())[1]
    if language == "python":
        return ["env", f"PYTHONPATH={package / 'src'}", sys.executable, "-c", source]
    if language == "typescript":
        (folder / "readme.ts").write_text(source)
        return build_typescript(folder / "readme.ts")
    (folder / "main.go").write_text(source)
    shutil.copy(EXAMPLES / "go/go.sum", folder)
    module = (EXAMPLES / "go/go.mod").read_text()
    (folder / "go.mod").write_text(module.replace("../../client/go", json.dumps(str(package))))
    return build_go(folder)


@pytest.mark.amp(head=110)
@pytest.mark.parametrize("language", ["python", "typescript", "go"])
def test_a_clients_readme_syncs(amp, gateway, tmp_path, language):
    output = run(*readme_program(language, tmp_path), gateway.address)
    assert "synced to block 100" in output
    assert amp.column("acme/eth@latest", "blocks") == list(range(101))
