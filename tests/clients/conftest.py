"""The system tests' fixtures, and one that runs every client at once."""

import contextlib
import sys
from pathlib import Path

import pytest

TESTS_DIR = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS_DIR / "system"), str(TESTS_DIR)]
pytest.register_assert_rewrite("running", "world")

from drivers import commands
from running import Clients
from system.conftest import (  # noqa: F401
    gateway,
    pytest_configure,
    sim,
    start_gateway,
    start_server,
    start_sim,
)
from tokens import sign  # noqa: F401


@pytest.fixture(scope="session")
def driver_commands():
    return commands()


@pytest.fixture
def clients(driver_commands):
    with contextlib.closing(Clients(driver_commands)) as running:
        yield running
