"""scripts/demo, on the programs that are already built."""

import contextlib
import os
import re
import signal
import subprocess

import pytest
from harness import BIN_DIR, SOURCE_DIR, wait_until
from harness.admin_api import exchange
from harness.ampgw import clean_environment


@pytest.fixture
def start_demo(tmp_path):
    """Each run is a process group of its own, so that what it leaves can be seen and ended."""
    started = []

    def start(*args):
        env = clean_environment(AMPGW_BIN_DIR=str(BIN_DIR), TMPDIR=str(tmp_path))
        demo = subprocess.Popen(
            [SOURCE_DIR / "scripts/demo", *args],
            env=env,
            cwd=tmp_path,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        started.append(demo)
        return demo

    yield start
    for demo in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(demo.pid, signal.SIGKILL)
        demo.wait()


def finish(demo, status=0):
    output = demo.communicate(timeout=60)[0]
    assert demo.returncode == status, output
    return output


def assert_nothing_left(demo, tmp_path):
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)
    assert not list(tmp_path.glob("ampgw-demo.*"))


def test_it_applies_the_example_on_the_oldest_and_the_newest_amp(start_demo, tmp_path):
    demo = start_demo()
    output = finish(demo)
    assert re.findall(r"Applied to (\w+)", output) == ["staging", "production"]
    assert output.count("acme/dashboard: published 1.0.0") == 2
    assert len(set(re.findall(r"logs: block [\d,]+", output))) > 2
    assert "grpcurl -plaintext" in output
    assert_nothing_left(demo, tmp_path)


def test_it_only_reads_from_your_own_amp_and_can_keep_running(start_demo, sim, ampgw_at):
    sim.register("mine/eth@1.0.0")
    sim.control("DELETE", "/requests")
    output = finish(start_demo("--keep", "--controller", f"mine={sim.url}"))
    assert "mine/eth" in output
    requests = sim.control("GET", "/requests")
    assert [each["method"] for each in requests["recent"]] == ["GET"] * requests["total"]
    assert re.search(r"\n  kill \d+ \d+\n", output)
    console, secret = re.search(r"http://(\S+)/#/\?secret=(\w+)", output).groups()
    bearer = {"Authorization": f"Bearer {secret}"}
    wait_until(lambda: "mine/eth" in exchange(console, "GET", "/api/changes", headers=bearer)[1])
    address = re.search(r"AMPGW_GATEWAY=(\S+)", output)[1]
    assert "mine/eth" in ampgw_at(address).text("datasets list")


def test_an_interruption_leaves_nothing(start_demo, tmp_path):
    demo = start_demo("--keep")
    assert any("deployed as job" in line for line in demo.stdout)
    demo.terminate()
    finish(demo, status=-signal.SIGTERM)
    assert_nothing_left(demo, tmp_path)


def test_a_gateway_that_cannot_start_says_why(start_demo, tmp_path):
    demo = start_demo("--controller", "no-url")
    assert "must be NAME=URL" in finish(demo, status=1)
    assert_nothing_left(demo, tmp_path)
