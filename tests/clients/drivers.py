"""The command of each client's driver. README.md has the protocol that they speak."""

import os
import sys
import warnings
from collections.abc import Callable

import pytest
from harness import BUILD_DIR, SOURCE_DIR
from harness.toolchains import build_go, build_typescript


def python(form: str) -> list[str]:
    """Debian's grpcio and protobuf are the oldest that the package allows."""
    path = f"PYTHONPATH={SOURCE_DIR / 'client/python/src'}"
    return ["env", path, sys.executable, str(SOURCE_DIR / f"tests/clients/python/{form}_driver.py")]


DRIVERS: dict[str, Callable[[], list[str]]] = {
    "cpp": lambda: [str(BUILD_DIR / "tests/client_driver")],
    "python": lambda: python("sync"),
    "python-asyncio": lambda: python("asyncio"),
    "typescript": lambda: build_typescript(SOURCE_DIR / "tests/clients/typescript/driver.ts"),
    "go": lambda: build_go(SOURCE_DIR / "tests/clients/go"),
}


def commands() -> dict[str, list[str]]:
    """Of the clients in `AMPGW_CLIENTS`, or all. One that lacks its toolchain is left out."""
    chosen = os.environ.get("AMPGW_CLIENTS")
    found = {}
    for name in chosen.split(",") if chosen else DRIVERS:
        try:
            found[name] = DRIVERS[name]()
        except pytest.skip.Exception as why:
            warnings.warn(f"Skipped: the {name} client, because {why}", stacklevel=1)
    if not found:
        pytest.skip("no client can run")
    return found
