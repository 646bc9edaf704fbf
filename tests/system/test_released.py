"""What each release in tests/released took or gave out still opens, and means the same."""

import json
import shutil

import pytest
from harness import SOURCE_DIR
from harness.released import RELEASED_DIR, check_config, events_after, fill, page
from harness.tools import run, tool


@pytest.fixture(params=sorted(RELEASED_DIR.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def tokens(release):
    return json.loads((release / "tokens.json").read_text())


def test_its_configuration_is_valid(release, tmp_path):
    checked = check_config((release / "gateway.toml").read_text(), tmp_path)
    assert checked.returncode == 0, checked.stderr


def test_its_resume_tokens_resume_at_the_same_event(tokens, sim, gateway):
    for route, body in tokens["resume"]["replies"].items():
        sim.fault(method="GET", route=route, body=body)
    for form, recorded in tokens["resume"]["forms"].items():
        assert events_after(gateway, recorded["token"]) == recorded["events"], form


def test_its_page_tokens_lead_to_the_same_row(tokens, start_sim, start_gateway):
    sims = {name: start_sim(api="2026-11") for name in ("eu", "us")}
    gateway = start_gateway(controllers=sims)
    for name, sim in sims.items():
        fill(gateway, sim, name)
    for recorded in tokens["pages"]:
        found, _ = page(gateway, recorded["rpc"], recorded["request"], recorded["token"])
        assert found == recorded["next_page"], recorded["rpc"]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "string config_json = 4;",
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
    command = [tool("buf"), "breaking", "--against", release / "api.binpb"]
    run(*command, cwd=tmp_path)
    file = tmp_path / "proto/amp/gateway/v1/provider_service.proto"
    file.write_text(file.read_text().replace(old, new))
    assert complaint in run(*command, cwd=tmp_path, status=100)
