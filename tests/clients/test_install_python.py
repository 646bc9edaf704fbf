"""The Python package as users get it: installed into an empty environment, away from the checkout."""

import os
import re
import shutil
import sys

import pytest
from harness import SOURCE_DIR
from harness.tools import run

PACKAGE_DIR = SOURCE_DIR / "client/python"
WHEELS = SOURCE_DIR / ".tools/wheels"
EXAMPLE = re.search(r"```python\n(.*?)```", (PACKAGE_DIR / "README.md").read_text(), re.DOTALL)[1]
OUTPUT = "synced to block 100\nSCHEDULED\nRUNNING\nCOMPLETED\neth 1.0.0\n"
# The name, the top-level package and the protobuf requirement of Amp's SDK.
SDK = """
[project]
name = "amp"
version = "0.1.0"
description = "Stands in for Amp's SDK"
dependencies = ["protobuf>=4.21.0"]
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
"""


class Environment:
    """A virtual environment whose PATH has git, and no compiler or protoc."""

    def __init__(self, folder):
        self.folder = folder
        run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
        (folder / "venv/bin/git").symlink_to(shutil.which("git"))
        self._env = {"PATH": folder / "venv/bin", "HOME": folder, "PIP_NO_INDEX": "1"}
        self._env |= {"PIP_FIND_LINKS": WHEELS, "PIP_ROOT_USER_ACTION": "ignore"}

    def pip(self, *args):
        python = self.folder / "venv/bin/python"
        run(sys.executable, "-m", "pip", "--python", python, *args, cwd=self.folder, env=self._env)

    def python(self, *args, **options):
        return run(
            self.folder / "venv/bin/python", *args, cwd=self.folder, env=self._env, **options
        )

    def run_example(self, gateway):
        (self.folder / "example.py").write_text(EXAMPLE)
        assert self.python("-W", "error", "example.py", gateway.address) == OUTPUT


@pytest.fixture
def empty(tmp_path):
    if not (WHEELS / "installed").exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("run scripts/test")
    return Environment(tmp_path)


def copy_project(root, *paths):
    for path in paths:
        shutil.copytree(
            SOURCE_DIR / path, root / path, ignore=shutil.ignore_patterns("__pycache__")
        )
    run("git", "init", "-q", root)
    run("git", "add", ".", cwd=root)
    run("git", "-c", "user.name=t", "-c", "user.email=t@t.invalid", "commit", "-qm.", cwd=root)
    return root


def test_a_wheel_runs_the_readme_beside_amps_sdk_and_is_typed(empty, gateway):
    (empty.folder / "sdk/src/amp").mkdir(parents=True)
    (empty.folder / "sdk/src/amp/__init__.py").write_text("OWNER = 'sdk'\n")
    (empty.folder / "sdk/pyproject.toml").write_text(SDK)
    empty.pip("wheel", "--no-deps", "-w", "dist", PACKAGE_DIR)
    (wheel,) = (empty.folder / "dist").iterdir()
    version = re.search(r"VERSION (\S+) LANGUAGES", (SOURCE_DIR / "CMakeLists.txt").read_text())[1]
    assert wheel.name == f"amp_gateway-{version}-py3-none-any.whl"
    empty.pip("install", "--no-compile", "./sdk", f"{wheel}[types]", "mypy")
    empty.run_example(gateway)
    script = "import sys, amp_gateway; print('amp' in sys.modules); import amp; print(amp.OWNER)"
    assert empty.python("-c", script) == "False\nsdk\n"

    (empty.folder / "wrong.py").write_text(
        "import amp_gateway\n"
        "amp_gateway.connect().get_job(jbo={})\n"
        "next(amp_gateway.connect().list_jobs()).idd\n"
        "amp_gateway.aio.connect().get_job().job\n"
    )
    found = empty.python("-m", "mypy", "--strict", "example.py", "wrong.py", status=1)
    assert re.findall(r"^(\S+): error", found, re.MULTILINE) == [f"wrong.py:{n}" for n in (2, 3, 4)]


def test_a_git_url_runs_the_readme(empty, gateway):
    repository = copy_project(empty.folder / "repository", "client/python")
    empty.pip("install", "--no-compile", f"git+file://{repository}#subdirectory=client/python")
    shutil.rmtree(repository)
    empty.run_example(gateway)


def test_the_check_fails_once_a_proto_is_newer_than_the_stubs(tmp_path):
    root = copy_project(tmp_path, "client/python", "proto", "scripts")
    script = root / "scripts/generate-stubs"
    run(script, "--check", "python")
    with (root / "proto/amp/gateway/v1/common.proto").open("a") as proto:
        proto.write("message Added {}\n")
    assert "common_pb2.py" in run(script, "--check", "python", status=1)
    assert run("git", "status", "--porcelain", "client", cwd=root) == ""
    run(script, "python")
    assert "Added" in (root / "client/python/src/amp_gateway/v1/__init__.py").read_text()
