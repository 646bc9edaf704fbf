"""The packed TypeScript client, installed into an empty project: its README and its own tests."""

import json
import os
import re
import shutil

import pytest
from harness import SOURCE_DIR
from harness.paths import BIN_DIR
from harness.toolchains import NODE_MODULES, TSC, TYPESCRIPT_PACKAGE, compile_typescript, node
from harness.tools import run, tool

MANIFEST = json.loads((TYPESCRIPT_PACKAGE / "package.json").read_text())
WITH_PROGRAMS = os.environ | {"AMPGW_BIN_DIR": str(BIN_DIR)}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    node()
    package = tmp_path_factory.mktemp("packed") / "package"
    built = shutil.ignore_patterns("node_modules", "dist", "*.tgz")
    shutil.copytree(TYPESCRIPT_PACKAGE, package, ignore=built)
    (package / "node_modules").symlink_to(NODE_MODULES)
    run(tool("npm"), "pack", "--pack-destination", package.parent, cwd=package)
    shutil.rmtree(package)
    [found] = package.parent.glob("amp-gateway-*.tgz")
    return found


def install(project, *packages):
    (project / "package.json").write_text('{"type": "module"}')
    quick = ["--prefer-offline", "--no-audit", "--no-fund"]
    run(tool("npm"), "install", *quick, *packages, "@types/node@20", cwd=project)


def run_own_tests(project, program):
    sources = [
        shutil.copy(each, project)
        for each in (SOURCE_DIR / "tests/clients/typescript").glob("*.ts")
    ]
    flags = ["--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"]
    run(TSC, *flags, *sources, cwd=project)
    output = run(program, "--test", *project.glob("*.test.js"), cwd=project, env=WITH_PROGRAMS)
    assert re.search(r"\bpass [1-9]", output), output


def test_the_readmes_examples_run(packed, gateway, sim, tmp_path):
    install(tmp_path, packed)
    readme = (tmp_path / "node_modules/amp-gateway/README.md").read_text()
    first, catalog, fake, helper = re.findall(r"```ts\n(.*?)```", readme, re.DOTALL)

    def output_of(source):
        (tmp_path / "example.ts").write_text(source)
        return run(*compile_typescript(tmp_path / "example.ts"), gateway.address, env=WITH_PROGRAMS)

    sim.set(blocks_per_second=100_000)
    assert output_of(first).splitlines() == [
        "synced to block 100",
        "SCHEDULED",
        "RUNNING",
        "COMPLETED",
        "eth 1.0.0",
    ]
    assert re.fullmatch(r"\w+ 1\.0\.0 [0-9a-f]{64} true\n", output_of(catalog))
    for source in (fake, helper):
        assert len(source.splitlines()) <= 10
        output_of(source)


def test_its_own_tests_pass_on_the_newest_libraries(packed, tmp_path):
    install(tmp_path, packed)
    run_own_tests(tmp_path, node())


def test_its_own_tests_pass_on_the_oldest_node_and_libraries(packed, tmp_path):
    oldest = MANIFEST["engines"]["node"].removeprefix(">=")
    program = tool(str(SOURCE_DIR / f".tools/node-{oldest}/bin/node"))
    floors = MANIFEST["dependencies"].items()
    install(tmp_path, packed, *(f"{name}@{floor.removeprefix('^')}" for name, floor in floors))
    assert not (tmp_path / "node_modules/amp-gateway/node_modules").exists()
    run_own_tests(tmp_path, program)


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (TYPESCRIPT_PACKAGE / "package-lock.json").read_text()
