"""What each release in tests/released took or gave out still opens, and means the same."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import SOURCE_DIR
from harness.every_key import keys_missing_from_config, keys_missing_from_project
from harness.frozen_amp import frozen_fleet
from harness.released import (
    RELEASED_DIR,
    SENT_BY,
    check_config,
    events_after,
    expected_project,
    fill,
    page,
    read_project,
)
from harness.tools import run, tool

# Release 0.1.0 had no projects, and no tokens for WatchJobs and WatchSync.
PROJECTS = sorted(RELEASED_DIR.glob("*/project"))
WATCHES = [
    pytest.param(watch, id=f"{file.parent.name}: {watch['name']}")
    for file in sorted(RELEASED_DIR.glob("*/tokens.json"))
    for watch in json.loads(file.read_text()).get("watches", [])
]


@pytest.fixture(params=sorted(RELEASED_DIR.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def tokens(release):
    return json.loads((release / "tokens.json").read_text())


def test_its_configuration_is_valid(release, tmp_path):
    checked = check_config((release / "gateway.toml").read_text(), tmp_path)
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize("folder", PROJECTS, ids=lambda folder: folder.parent.name)
def test_its_project_reads_the_same(folder):
    assert read_project(folder) == expected_project(folder)


def test_its_resume_tokens_resume_at_the_same_event(tokens, sim, gateway):
    for route, body in tokens["resume"]["replies"].items():
        sim.fault(method="GET", route=route, body=body)
    for form, recorded in tokens["resume"]["forms"].items():
        assert events_after(gateway, recorded["token"]) == recorded["events"], form


@pytest.mark.parametrize("watch", WATCHES)
def test_its_watch_tokens_resume_at_the_same_place(watch, start_sim, start_gateway):
    sent = SENT_BY[watch["rpc"]]
    # Some syncs never end without their token.
    patience = 2 if watch["rpc"] == "WatchSync" else 20
    with frozen_fleet(start_sim, watch["controllers"]) as controllers:
        gateway = start_gateway(controllers=controllers)
        for form, recorded in watch["forms"].items():
            assert sent(gateway, recorded["request"], recorded["token"]) == recorded["sent"], form
            # A gateway that ignored the token would fail, unless the token holds no place.
            without = sent(gateway, recorded["request"], "", patience)
            assert (without == recorded["sent"]) == (form == "Amp not reached, no place"), form


def test_its_page_tokens_lead_to_the_same_row(tokens, start_sim, start_gateway):
    sims = {name: start_sim(api="2026-11") for name in ("eu", "us")}
    gateway = start_gateway(controllers=sims)
    for name, sim in sims.items():
        fill(gateway, sim, name)
    for recorded in tokens["pages"]:
        found, _ = page(gateway, recorded["rpc"], recorded["request"], recorded["token"])
        assert found == recorded["next_page"], recorded["rpc"]


def test_the_recorder_notices_missing_keys_and_tables(tmp_path):
    text = (RELEASED_DIR / "0.1.0/gateway.toml").read_text()
    text += '[issuers.a]\nissuer = "a"\naudience = "a"\njwks_file = "keys.json"\n'
    missing = keys_missing_from_config(text, tmp_path)
    assert {"guards", "tracing", "server.max_connection_age"} <= set(missing)
    assert {"callers.NAME.namespaces", "callers.NAME.max_calls"} <= set(missing)
    assert "issuers.NAME.leeway" in missing and "issuers.NAME.audience" not in missing

    project = expected_project(PROJECTS[0])
    before = keys_missing_from_project(project)
    project.datasets[1].ClearField("ready")
    project.datasets[1].deploy.retry_strategy.backoff.ClearField("kind")
    lost = set(keys_missing_from_project(project)) - set(before)
    assert lost == {"ProjectReady.lag", "BACKOFF_KIND_EXPONENTIAL_WITH_JITTER"}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "string config_json = 4 [(audit) = AUDIT_NEVER];",
            "",
            '"config_json" on message "PutProviderRequest" was deleted',
        ),
        ("bool redacted = 6;", "string redacted = 6;", "changed type"),
        ("rpc PutProvider(", "rpc SetProvider(", '"PutProvider" on service "ProviderService"'),
    ],
)
def test_the_check_in_lint_notices_a_broken_api(release, tmp_path, old, new, complaint):
    shutil.copy(SOURCE_DIR / "buf.yaml", tmp_path)
    shutil.copytree(SOURCE_DIR / "proto", tmp_path / "proto")
    path = f"PATH={Path(tool('buf')).parent}:{os.environ['PATH']}"
    command = ["env", path, SOURCE_DIR / "scripts/api-breaks", release]
    run(*command, cwd=tmp_path)
    file = tmp_path / "proto/amp/gateway/v1/provider_service.proto"
    file.write_text(file.read_text().replace(old, new))
    assert complaint in run(*command, cwd=tmp_path, status=1)
