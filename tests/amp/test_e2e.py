"""The end-to-end suite, on a real controller."""

import json
import os
import subprocess

import pytest
from harness import BUILD_DIR
from rig import NETWORK


@pytest.mark.amp(head=30)
def test_the_end_to_end_suite_passes(amp, tmp_path):
    report = tmp_path / "report.json"
    # A filter or a shard in the environment would leave tests out.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GTEST_")}
    env |= {"AMP_ADMIN_URL": amp.url, "AMP_TEST_NETWORK": NETWORK}
    command = [BUILD_DIR / "tests/e2e_test", f"--gtest_output=json:{report}"]
    assert subprocess.run(command, env=env, timeout=1500, check=False).returncode == 0

    suites = json.loads(report.read_text())["testsuites"]
    completed = [
        test["name"]
        for suite in suites
        for test in suite["testsuite"]
        if test["result"] == "COMPLETED"
    ]
    on_this_amp = [name for name in completed if name.endswith(amp.release.replace("-", "_"))]
    print(f"{len(on_this_amp)} tests passed on Amp {amp.release}")
    # The suite also passes if it skips its tests, or takes this Amp for another release.
    assert len(on_this_amp) >= 60
