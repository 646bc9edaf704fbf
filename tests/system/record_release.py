"""Writes tests/released/VERSION/tokens.json, with the programs in $AMPGW_BIN_DIR, and checks that
the gateway.toml beside it has every key that they know. CONTRIBUTING.md says when to run it."""

import contextlib
import itertools
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomllib
from harness import BIN_DIR, Gateway, Sim, stubs
from harness.released import RELEASED_DIR, check_config, events_after, fill, page

Start = Callable[..., Any]


def check_every_key_is_used(text: str, folder: Path) -> None:
    checked = check_config(text, folder)
    assert checked.returncode == 0, checked.stderr
    # The gateway answers an unknown key with those that its table allows.
    probed = "probe = 1\n" + re.sub(r"^\[.*", r"\g<0>\nprobe = 1", text, flags=re.MULTILINE)
    answers = re.findall(r"(\S*)probe is not .*here: (.*)", check_config(probed, folder).stderr)
    assert answers
    allowed, used = set(), set()
    for path, keys in answers:
        table = tomllib.loads(text)
        for name in path.split(".")[:-1]:
            table = table[name]
        kind = re.sub(r"^(controllers|callers)\.[^.]+", r"\1.NAME", path)
        kind = kind.replace("controller_defaults.routes", "controllers.NAME.routes")
        allowed |= {kind + key for key in keys.split(", ")}
        used |= {kind + key for key in table}
    assert allowed <= used, f"gateway.toml lacks {sorted(allowed - used)}"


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


def main() -> None:
    version = subprocess.check_output([BIN_DIR / "amp-gateway", "--version"], text=True).split()[-1]
    release = RELEASED_DIR / version
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        stubs.generate(folder)
        check_every_key_is_used((release / "gateway.toml").read_text(), Path(folder))
        logs = (Path(folder, f"{number}.log") for number in itertools.count())

        def start(kind: Start, **options: Any) -> Any:
            return running.enter_context(kind(next(logs), **options))

        tokens = {"resume": resume_tokens(start), "pages": page_tokens(start)}
    (release / "tokens.json").write_text(json.dumps(tokens, indent=1) + "\n")


if __name__ == "__main__":
    main()
