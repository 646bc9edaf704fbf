"""Usage: record_release.py tests/released/NAME

Checks that the folder's gateway.toml and project have every key, and writes its tokens.json, with
the programs in $AMPGW_BIN_DIR. CONTRIBUTING.md says when to run it.
"""

import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import BIN_DIR, Gateway, Sim, stubs
from harness.every_key import keys_missing_from_config, keys_missing_from_project
from harness.released import events_after, expected_project, fill, page, read_project
from record_watch_tokens import watch_tokens

Start = Callable[..., Any]


def resume_tokens(start: Start) -> dict[str, Any]:
    sim = start(Sim)
    gateway = start(Gateway, controllers={"eu": sim})
    sim.register()
    job, tokens = {"id": 1}, {}

    def deploy(end_block: int) -> str:
        return gateway.call(
            "DeployDataset", dataset="acme/eth@1.0.0", end_block=end_block
        ).resume_token

    tokens["before the first event"] = deploy(10)
    tokens["after an event"] = list(gateway.call("WatchJob", job=job))[-1].resume_token
    tokens["before a run"] = deploy(20)
    gateway.call("WaitJob", job=job)
    sim.fault(status=503)
    cut_off = start(Gateway, controllers={"eu": sim})
    for form, skip in (("Amp not reached", False), ("Amp not reached, skip_history", True)):
        tokens[form] = next(cut_off.call("WatchJob", job=job, skip_history=skip)).resume_token
    sim.clear_faults()
    assert len(set(tokens.values())) == len(tokens)
    # A token holds the times of its job and event, so the test needs these very replies.
    replies = {route: sim.request("GET", route) for route in ("/jobs/1", "/jobs/1/events")}
    replies["/jobs"] = sim.request("GET", "/jobs?status=all")
    forms = {
        form: {"token": each, "events": events_after(gateway, each)}
        for form, each in tokens.items()
    }
    return {"replies": replies, "forms": forms}


def page_tokens(start: Start) -> list[dict[str, Any]]:
    sims = {name: start(Sim, api="2026-11") for name in ("eu", "us")}
    gateway = start(Gateway, controllers=sims)
    for name, sim in sims.items():
        manifest_hash = fill(gateway, sim, name)
    requests = {
        "ListConfigMaps": {"namespace": "acme"},
        "ListDatasets": {"namespace": "acme"},
        "ListDatasetJobs": {"controller": "eu", "dataset": "acme/eth@1.0.0"},
        "ListDatasetVersions": {"controller": "eu", "dataset": "acme/eth"},
        "ListJobEvents": {"job": {"controller": "eu", "id": 2}},
        "ListJobs": {"include_settled": True},
        "ListManifestDatasets": {"hash": manifest_hash},
    }

    def record(rpc: str, request: dict[str, Any]) -> dict[str, Any]:
        _, token = page(gateway, rpc, request)
        assert token, f"{rpc} has one page only"
        sims["us"].clear_faults()
        next_page, _ = page(gateway, rpc, request, token)
        return {"rpc": rpc, "request": request, "token": token, "next_page": next_page}

    lists = [
        each.name for each, _ in stubs.methods() if "page_token" in each.input_type.fields_by_name
    ]
    recorded = [record(rpc, requests.get(rpc, {})) for rpc in lists]
    # A token also remembers the controllers that its page went without.
    sims["us"].fault(route="/providers", status=500)
    return [*recorded, record("ListProviders", {})]


def main(release: Path) -> None:
    version = subprocess.check_output([BIN_DIR / "amp-gateway", "--version"], text=True).split()[-1]
    assert release.name.split("+")[0] == version, f"the programs are those of {version}"
    output = release / "tokens.json"
    assert not output.exists(), f"{release.name} is released: a new release needs a new version"
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        stubs.generate(folder)
        missing = keys_missing_from_config((release / "gateway.toml").read_text(), Path(folder))
        assert not missing, f"gateway.toml lacks {missing}"
        project = read_project(release / "project")
        assert project == expected_project(release / "project"), f"the project reads as {project}"
        missing = keys_missing_from_project(project)
        assert not missing, f"the project lacks {missing}"
        logs = (Path(folder, f"{number}.log") for number in itertools.count())

        def start(kind: Start, *args: str, **options: Any) -> Any:
            return running.enter_context(kind(next(logs), *args, **options))

        tokens = {
            "resume": resume_tokens(start),
            "pages": page_tokens(start),
            "watches": watch_tokens(start),
        }
    output.write_text(json.dumps(tokens, indent=1) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
