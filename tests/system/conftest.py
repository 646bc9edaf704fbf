"""Fixtures that start real processes on free loopback ports, and stop them after each test."""

import contextlib
import itertools
import tempfile

import pytest
from harness import Gateway, Sim, stubs
from harness.ampgw import Ampgw
from harness.browser import Console, chromium


def pytest_configure(config):
    """Makes `amp.gateway.v1` importable before any test module is read."""
    directory = tempfile.TemporaryDirectory(prefix="ampgw-stubs-")
    config.add_cleanup(directory.cleanup)
    stubs.generate(directory.name)


@pytest.fixture
def start_server(tmp_path):
    """`start_server(Kind, ...)` starts a `harness.Server` that ends with the test."""
    numbers = itertools.count()
    with contextlib.ExitStack() as running:
        yield lambda kind, *args, **options: running.enter_context(
            kind(tmp_path / f"server-{next(numbers)}.log", *args, **options)
        )


@pytest.fixture
def start_sim(start_server):
    """`start_sim("--head", "50", api="2026-03")` gives a `Sim`."""
    return lambda *args, **options: start_server(Sim, *args, **options)


@pytest.fixture
def start_gateway(start_server):
    """`start_gateway("--cache-ttl", "1s", controllers={"eu": sim})` gives a `Gateway`."""
    return lambda *args, **options: start_server(Gateway, *args, **options)


@pytest.fixture
def sim(start_sim):
    return start_sim()


@pytest.fixture
def gateway(start_gateway, sim):
    """A gateway whose only controller, `eu`, is `sim`."""
    return start_gateway(controllers={"eu": sim})


@pytest.fixture
def ampgw_at():
    """`ampgw_at(address)` gives an `Ampgw` whose processes end with the test."""
    with contextlib.ExitStack() as running:
        yield lambda address: running.enter_context(contextlib.closing(Ampgw(address)))


@pytest.fixture
def ampgw(ampgw_at, gateway):
    return ampgw_at(gateway.address)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def open_console(browser):
    """`open_console(ampgw, "--controller", "eu")` gives a `Console` that ends with the test."""
    with contextlib.ExitStack() as opened:
        yield lambda *args, **env: opened.enter_context(
            contextlib.closing(Console(browser, *args, **env))
        )
