"""The packed TypeScript client installs into an empty project and runs its README's example."""

import re
import shutil

from harness import SOURCE_DIR
from harness.toolchains import (
    NODE_MODULES,
    TYPESCRIPT_PACKAGE,
    build_typescript,
    compile_typescript,
    node,
)
from harness.tools import run, tool


def test_installs_and_runs_the_readmes_example(gateway, sim, tmp_path):
    node()
    package, project = tmp_path / "package", tmp_path / "project"
    built = shutil.ignore_patterns("node_modules", "dist", "*.tgz")
    shutil.copytree(TYPESCRIPT_PACKAGE, package, ignore=built)
    (package / "node_modules").symlink_to(NODE_MODULES)
    run(tool("npm"), "pack", cwd=package)
    [packed] = package.glob("amp-gateway-*.tgz")

    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    quick = ["--prefer-offline", "--no-audit", "--no-fund"]
    run(tool("npm"), "install", *quick, packed, "@types/node@20", cwd=project)
    shutil.rmtree(package)
    readme = (project / "node_modules/amp-gateway/README.md").read_text()
    (project / "example.ts").write_text(re.search(r"```ts\n(.*?)```", readme, re.DOTALL)[1])

    sim.set(blocks_per_second=100_000)
    assert run(*compile_typescript(project / "example.ts"), gateway.address).splitlines() == [
        "synced to block 100",
        "SCHEDULED",
        "RUNNING",
        "COMPLETED",
        "eth 1.0.0",
    ]


def test_the_packages_own_tests_pass():
    output = run(*build_typescript(SOURCE_DIR / "tests/clients/typescript/client.test.ts"))
    assert re.search(r"\bpass [1-9]", output), output
