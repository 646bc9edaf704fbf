"""Runs the commands of each guide, and compares their output with what the page shows."""

import re

import pytest
from harness import SOURCE_DIR
from harness.guide import Reader

# Each guide, and a pattern in the output of its last command.
GUIDES = {
    "tutorial": "acme/whales",
    "waiting": "^3$",
    "teams": "ROLE_REQUIRED",
    "runbook": "is ready",
    "health": "restarted job",
    "operations": "worker-1",
}


@pytest.mark.parametrize("guide", GUIDES)
def test_the_commands_do_what_the_page_shows(guide, start_server, tmp_path):
    output = Reader(start_server, tmp_path / "work").follow(SOURCE_DIR / f"docs/{guide}.md")
    assert re.search(GUIDES[guide], output), "the page's last command did not run"


@pytest.mark.parametrize("step", ["$ echo one\ntwo\n", "$ false\n", "$ echo error:\nerror:\n"])
def test_a_wrong_page_is_noticed(step, start_server, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```console\n{step}```\n")
    with pytest.raises(AssertionError):
        Reader(start_server, tmp_path / "work").follow(page)


def test_the_readmes_program_is_the_one_that_the_guide_runs():
    program = re.search(r"```python\n(.*?)```", (SOURCE_DIR / "README.md").read_text(), re.DOTALL)
    assert program[1] in (SOURCE_DIR / "docs/waiting.md").read_text()


def test_the_runbook_has_a_row_for_each_alert_and_verdict():
    runbook = (SOURCE_DIR / "docs/runbook.md").read_text()
    rows = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|[^|]*", runbook))))
    alerts = re.findall(r"alert: (\w+)", (SOURCE_DIR / "deploy/prometheus/alerts.yml").read_text())
    protos = "".join(path.read_text() for path in SOURCE_DIR.glob("proto/**/*.proto"))
    verdicts = re.findall(r"SYNC_(?:VERDICT|HEALTH)_(\w+) = [1-9]", protos)
    assert alerts and verdicts
    assert {*alerts, *verdicts} - rows == set()


def test_the_health_page_has_a_row_for_each_health():
    page = (SOURCE_DIR / "docs/health.md").read_text()
    rows = set(re.findall(r"`([a-z ]+)`", " ".join(re.findall(r"(?m)^\|[^|]*", page))))
    proto = (SOURCE_DIR / "proto/amp/gateway/v1/fleet_service.proto").read_text()
    names = re.findall(r"(?m)^  HEALTH_(\w+) = [1-9]", proto)
    assert {name.lower().replace("_", " ") for name in names} - rows == set() != set(names)
