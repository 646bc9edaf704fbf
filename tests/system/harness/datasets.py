"""Graphs of datasets, deployed on a `Sim` behind the gateway's back."""

import json
import zlib

from .paths import RAW_MANIFEST, SOURCE_DIR

DIAMOND = {
    "acme/eth": [],
    "acme/gas": ["acme/eth"],
    "acme/tokens": ["acme/eth"],
    "acme/dashboard": ["acme/gas", "acme/tokens"],
}


def manifest(dataset, sources=(), comment=""):
    """Raw if it has no `sources`. Each `dataset` gets its own hash."""
    number = zlib.crc32(dataset.encode())
    if not sources:
        raw = json.loads(RAW_MANIFEST.read_text())
        raw["tables"]["logs"]["schema"]["arrow"]["fields"][-1]["name"] = f"data{number}"
        return raw
    derived = json.loads((SOURCE_DIR / "examples/manifests/gas.json").read_text())
    (table,) = derived["tables"].values()
    sql = f"SELECT block_num, gas_used FROM s0.blocks WHERE {number} > 0{comment}"
    return derived | {
        "dependencies": {f"s{place}": source for place, source in enumerate(sources)},
        "tables": {"blocks": table | {"input": {"sql": sql}}},
    }


def deploy(sim, graph, **options):
    """`graph` maps each `namespace/name` to those that it reads, sources first. Gives the jobs."""
    jobs = {}
    for name, sources in graph.items():
        dataset = f"{name}@1.0.0"
        sim.register(dataset, manifest(dataset, [f"{source}@1.0.0" for source in sources]))
        jobs[name] = sim.deploy(dataset, **options)
    return jobs
