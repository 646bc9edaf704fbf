"""The Go module installs, runs its README's code, and passes its tests on old and new versions."""

import json
import os
import re
import shutil

import pytest
from harness import BIN_DIR
from harness.toolchains import GO_PACKAGE, go
from harness.tools import run

README = (GO_PACKAGE / "README.md").read_text()
PROGRAM, *FUNCTIONS = re.findall(r"```go\n(.*?)```", README, re.DOTALL)
IMPORTS = """package main

import (
    "context"
    "fmt"
    "testing"

    "google.golang.org/grpc/codes"
    "google.golang.org/grpc/metadata"

    ampgateway "amp-gateway"
    "amp-gateway/ampgatewaytest"
    v1 "amp-gateway/gen/amp/gateway/v1"
)
"""
NEWEST_GRPC = "google.golang.org/grpc@v1.86.0"


def go_test(folder, *flags, **variables):
    env = os.environ | {"AMPGW_BIN_DIR": str(BIN_DIR)} | variables
    return run(go(), "test", "-trimpath", "-count=1", "-vet=off", *flags, cwd=folder, env=env)


def new_service(folder, go_version, *requirements):
    folder.joinpath("go.mod").write_text(
        f"module example.com/service\ngo {go_version}\nreplace amp-gateway => {GO_PACKAGE}\n"
        + "".join(f"require {each}\n" for each in requirements)
    )


def commit(repository):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Add the client"]):
        run(*git, *command, cwd=repository)


@pytest.mark.parametrize("source", ["folder", "git"])
def test_installs_and_runs_the_readmes_example(source, gateway, sim, tmp_path):
    repository, project = tmp_path / "repository", tmp_path / "project"
    shutil.copytree(GO_PACKAGE, repository / "client/go")
    project.mkdir()
    (project / "main.go").write_text(PROGRAM)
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


def test_the_readmes_functions_compile_and_its_tests_pass(tmp_path):
    new_service(tmp_path, "1.23.0")
    (tmp_path / "main.go").write_text(PROGRAM)
    (tmp_path / "main_test.go").write_text("\n".join([IMPORTS, *FUNCTIONS]))
    run(go(), "mod", "tidy", cwd=tmp_path)
    passed = re.findall(r"--- PASS: (\w+)", go_test(tmp_path, "-v"))
    assert passed == ["TestWithTheFake", "TestWithARealGateway"]


def test_a_service_keeps_its_versions_when_it_adds_the_module(tmp_path):
    def versions_with(*imports):
        lines = "".join(f'import _ "{each}"\n' for each in imports)
        (tmp_path / "service.go").write_text(f"package service\n{lines}")
        run(go(), "mod", "tidy", cwd=tmp_path)
        module = json.loads(run(go(), "mod", "edit", "-json", cwd=tmp_path))
        required = {each["Path"]: each["Version"] for each in module["Require"]}
        return required | {"go": module["Go"], "toolchain": module.get("Toolchain")}

    new_service(tmp_path, "1.24.0", "google.golang.org/grpc v1.68.0")
    before = versions_with("google.golang.org/grpc")
    after = versions_with("google.golang.org/grpc", "amp-gateway", "amp-gateway/ampgatewaytest")
    del after["amp-gateway"]
    assert after == before


def test_the_modules_tests_pass_on_the_oldest_go_and_grpc():
    """These are the versions in go.mod. Go fetches that release of itself from the module proxy."""
    oldest = re.search(r"^go (\S+)", (GO_PACKAGE / "go.mod").read_text(), re.MULTILINE)[1]
    go_test(GO_PACKAGE, "./...", GOTOOLCHAIN=f"go{oldest}", CGO_ENABLED="0")


def test_the_modules_tests_pass_on_the_newest_grpc_with_no_data_race(tmp_path):
    module = shutil.copytree(GO_PACKAGE, tmp_path / "module")
    run(go(), "get", NEWEST_GRPC, cwd=module, env=os.environ | {"GOTOOLCHAIN": "auto"})
    # The race detector needs a C compiler.
    race = f"-race={run(go(), 'env', 'CGO_ENABLED').strip()}"
    go_test(module, "-mod=mod", race, "./...", GOTOOLCHAIN="auto")
