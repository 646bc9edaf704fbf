"""Lookups in each client's catalog, beside round trips from the same program to nginx's cache."""

import importlib
import json
import subprocess
import sys
from collections.abc import Iterator

from .report import Figure, Result, Target
from .rig import SOURCE_DIR, Rig, require
from .servers import Gateway, Sim, StaticAmp, fetch, nginx_proxy

DATASETS = 1000
LEAST_RATIO = 20


def _client_drivers() -> dict[str, list[str]]:
    """Those of the conformance suite."""
    sys.path += [str(SOURCE_DIR / "tests" / folder) for folder in ("clients", "system")]
    return dict(importlib.import_module("drivers").commands())


def _rates(command: list[str], spec: dict[str, object]) -> dict[str, float]:
    run = subprocess.run([*command, json.dumps(spec)], input=b"", capture_output=True, check=False)
    first = json.loads(run.stdout.partition(b"\n")[0] or "{}")
    require("message" in first, f"{command[-1]} gave no timing: {run.stdout!r} {run.stderr!r}")
    return {way: each["lookups"] / each["cpu_seconds"] for way, each in first["message"].items()}


def lookups(rig: Rig) -> Iterator[Result]:
    """each client's catalog of 1,000 datasets, beside nginx's cache"""
    sim = Sim(rig)
    manifest = json.loads((SOURCE_DIR / "examples/manifests/eth.json").read_text())
    names = [f"d{number}" for number in range(DATASETS // rig.shrink)]
    for number, name in enumerate(names):
        body = {"namespace": "acme", "name": name, "version": "1.0.0"}
        fetch(
            sim.port, "/datasets", "POST", body | {"manifest": manifest | {"start_block": number}}
        )
    gateway = Gateway(rig, {"eu": sim.port})
    paths = [f"/datasets/acme/{name}/versions/latest" for name in names]
    origin = StaticAmp(rig, {path: fetch(sim.port, path) for path in paths})
    nginx = nginx_proxy(rig, origin.port, cache=True, protocol="")
    for path in paths:
        fetch(nginx.port, path)
    # Now a round trip that nginx cannot answer from its cache fails.
    origin.process.stop()
    spec: dict[str, object] = {
        "op": "time_lookups",
        "target": f"127.0.0.1:{gateway.process.port}",
        "request": {},
        "references": [f"acme/{name}@latest" for name in names],
        "urls": [f"http://127.0.0.1:{nginx.port}{path}" for path in paths],
        "seconds": rig.seconds,
    }
    for client, command in _client_drivers().items():
        rounds = [_rates(command, spec) for _ in range(rig.rounds)]
        ratios = [rates["catalog"] / rates["http"] for rates in rounds]
        yield Target(
            f"{client}: catalog / nginx, per CPU second", "x", ratios, at_least=LEAST_RATIO
        )
        for way in ("catalog", "http"):
            yield Figure(f"  {way}", "/CPU s", [rates[way] for rates in rounds])
