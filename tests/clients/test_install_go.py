"""The Go module installs into an empty project and runs its README's example. Its own tests pass."""

import os
import re
import shutil

import pytest
from harness.toolchains import GO_PACKAGE, go
from harness.tools import run

README = (GO_PACKAGE / "README.md").read_text()


def commit(repository):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Add the client"]):
        run(*git, *command, cwd=repository)


@pytest.mark.parametrize("source", ["folder", "git"])
def test_installs_and_runs_the_readmes_example(source, gateway, sim, tmp_path):
    repository, project = tmp_path / "repository", tmp_path / "project"
    shutil.copytree(GO_PACKAGE, repository / "client/go")
    project.mkdir()
    (project / "main.go").write_text(re.search(r"```go\n(.*?)```", README, re.DOTALL)[1])
    install, map_host = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    from_folder, from_git, tidy = install.splitlines()
    steps = [from_folder, tidy] if source == "folder" else [map_host, from_git, tidy]
    script = re.sub(r"/path/to/(checkout|repo)", str(repository), "\n".join(steps))
    commit(repository)

    # Git may reach only files, and Go keeps its clone of this repository out of the user's cache.
    downloads = run(go(), "env", "GOMODCACHE").strip() + "/cache/download"
    config = tmp_path / "gitconfig"
    config.write_text('[protocol]\nallow = never\n[protocol "file"]\nallow = always\n')
    env = os.environ | {"GIT_CONFIG_GLOBAL": str(config)}
    if source == "git":
        proxy = f"file://{downloads},{run(go(), 'env', 'GOPROXY').strip()}"
        env |= {"GOMODCACHE": str(tmp_path / "modules"), "GOPROXY": proxy}
    # With -trimpath, the dependencies are compiled once, wherever they are.
    env["GOFLAGS"] = "-modcacherw -trimpath -buildvcs=false"
    run(go(), "mod", "init", "example.com/project", cwd=project, env=env)
    run("bash", "-ec", script, cwd=project, env=env)

    sim.set(blocks_per_second=100_000)
    assert run(go(), "run", ".", gateway.address, cwd=project, env=env).splitlines() == [
        "synced to block 100",
        "SCHEDULED",
        "RUNNING",
        "COMPLETED",
        "eth 1.0.0",
    ]


def test_the_modules_own_tests_pass():
    assert run(go(), "test", "-trimpath", ".", cwd=GO_PACKAGE).startswith("ok")
