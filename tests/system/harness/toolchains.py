"""Builds Go and TypeScript programs against the checkout's packages, and writes nothing into it."""

import atexit
import functools
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from .paths import SOURCE_DIR
from .tools import run, tool

GO_PACKAGE = SOURCE_DIR / "client/go"
TYPESCRIPT_PACKAGE = SOURCE_DIR / "client/typescript"
NODE_MODULES = TYPESCRIPT_PACKAGE / "node_modules"
TSC = NODE_MODULES / ".bin/tsc"


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(otherwise)


def _new_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="ampgw-client-"))
    atexit.register(shutil.rmtree, folder)
    return folder


def go() -> str:
    """From 1.21 on, Go itself fetches the release that go.mod asks for."""
    version = re.search(r"go1\.(\d+)", run(tool("go"), "version"))
    _require(version is not None and int(version[1]) >= 21, "the Go on PATH is older than 1.21")
    return str(tool("go"))


def node() -> str:
    _require(TSC.exists(), "client/typescript has no node_modules: scripts/test installs them")
    return str(tool("node"))


def build_go(module: Path) -> list[str]:
    program = _new_folder() / "program"
    run(go(), "build", "-trimpath", "-o", program, cwd=module)
    return [str(program)]


@functools.cache
def _typescript_project() -> Path:
    """A folder in which `amp-gateway` is installed, with the dependencies of its lock file."""
    node()
    folder = _new_folder()
    package = folder / "node_modules/amp-gateway"
    run(TSC, "--project", TYPESCRIPT_PACKAGE, "--outDir", package / "dist")
    shutil.copy(TYPESCRIPT_PACKAGE / "package.json", package)
    for scope in ("@bufbuild", "@connectrpc", "@types"):
        (package.parent / scope).symlink_to(NODE_MODULES / scope)
    (folder / "package.json").write_text('{"type": "module"}')
    return folder


def compile_typescript(source: Path) -> list[str]:
    """Compiles one file beside itself, as a user's strict project would."""
    flags = ["--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"]
    run(TSC, *flags, source.name, cwd=source.parent)
    return [node(), str(source.with_suffix(".js"))]


def build_typescript(source: Path) -> list[str]:
    return compile_typescript(Path(shutil.copy(source, _typescript_project())))
