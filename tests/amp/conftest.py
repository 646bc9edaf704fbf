"""A new Amp for each test, and a gateway in front of it. README.md lists the fixtures."""

import contextlib
import sys
from pathlib import Path

import pytest

TESTS_DIR = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS_DIR / "system"), str(TESTS_DIR), str(TESTS_DIR / "../client/python/src")]
pytest.register_assert_rewrite("rig")

import amp_gateway
from harness.ampgw import Ampgw
from rig import PATIENCE, Amp, programs
from rig.project import Project
from system import conftest as system
from system.conftest import browser, open_console, start_gateway, start_server  # noqa: F401


def pytest_configure(config):
    if problems := programs.problems():
        raise pytest.UsageError(problems)
    system.pytest_configure(config)
    config.addinivalue_line("markers", "amp(head, **settings): the chain's head and Amp's settings")


@pytest.fixture
def amp(request, tmp_path):
    marker = request.node.get_closest_marker("amp")
    with Amp(tmp_path / "amp", **{"head": 20, **(marker.kwargs if marker else {})}) as installation:
        yield installation


@pytest.fixture
def gateway(amp, start_gateway):  # noqa: F811
    """Its only controller is `staging`, which the example project has overrides for."""
    intervals = ["--poll-interval", "200ms", "--progress-interval", "200ms"]
    return start_gateway(*intervals, controllers={"staging": amp})


@pytest.fixture
def ampgw(gateway):
    with contextlib.closing(Ampgw(gateway.address, PATIENCE)) as command:
        yield command


@pytest.fixture
def client(gateway):
    with amp_gateway.connect(gateway.address) as connected:
        yield connected


@pytest.fixture
def project(ampgw, tmp_path):
    return Project(tmp_path / "project", ampgw)
