"""How long `ampgw status` takes for a large fleet."""

import json
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator

from .projects import SHAPES, Shape
from .report import Figure, Result, Target
from .rig import SOURCE_DIR, Rig, require
from .servers import Gateway, Sim, fetch

DATASETS = 2000
AMP_ANSWERS_IN_MS = 5
MOST_SECONDS = 2


def deploy_graph(sim: Sim, shape: Shape, count: int) -> None:
    """All of them run, and are level with a chain that is 5 s old."""
    manifests = SOURCE_DIR / "examples/manifests"
    derived = json.loads((manifests / "gas.json").read_text())
    (table,) = derived["tables"].values()
    manifest = json.loads((manifests / "eth.json").read_text())
    for number in range(count):
        if number > 0:
            sources = shape(number)
            sql = f"SELECT block_num, gas_used FROM s{sources[0]}.blocks WHERE {number} > 0"
            manifest = derived | {
                "dependencies": {f"s{one}": f"graph/d{one}@1.0.0" for one in sources},
                "tables": {"blocks": table | {"input": {"sql": sql}}},
            }
        body = {"namespace": "graph", "name": f"d{number}", "version": "1.0.0"}
        fetch(sim.port, "/datasets", "POST", body | {"manifest": manifest})
        path = f"/datasets/graph/d{number}/versions/1.0.0/deploy"
        job = json.loads(fetch(sim.port, path, "POST", {}))["job_id"]
        sim.control("POST", f"jobs/{job}/transition", status="RUNNING")
        sim.control("PUT", f"jobs/{job}/tables/*", ranges=[[0, 100]], lag_seconds=5)
    sim.control("POST", "faults", delay_ms=AMP_ANSWERS_IN_MS)


def _seconds(rig: Rig, gateway: Gateway, count: int, *flags: str) -> float:
    address = f"--gateway=127.0.0.1:{gateway.process.port}"
    command = [str(rig.bin_dir / "ampgw"), address, "status", "--namespace=graph", *flags]
    began = time.monotonic()
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.monotonic() - began
    require(run.returncode == 0, f"status {' '.join(flags)} failed: {run.stderr}")
    require(run.stdout.count("graph/d") >= count, "status left out a dataset")
    return seconds


def _latency_ms(sim: Sim) -> float:
    began = time.monotonic()
    fetch(sim.port, "/workers")
    return (time.monotonic() - began) * 1e3


def _measure(rig: Rig, shape: Shape, count: int, check: bool = False) -> dict[str, list[float]]:
    sim = Sim(rig)
    deploy_graph(sim, shape, count)
    samples: dict[str, list[float]] = defaultdict(list)
    for round_ in range(rig.rounds):
        gateway = Gateway(rig, {"eu": sim.port})
        samples["Amp"].append(_latency_ms(sim))
        samples["cold"].append(_seconds(rig, gateway, count))
        samples["again"].append(_seconds(rig, gateway, count))
        samples["--json"].append(_seconds(rig, gateway, count, "--json"))
        if check and round_ == 0:
            samples["--check"].append(_seconds(rig, gateway, count, "--check"))
        gateway.process.stop()
    sim.process.stop()
    return samples


def status(rig: Rig) -> Iterator[Result]:
    """`ampgw status` of 2,000 running datasets, when Amp answers in 5 ms"""
    most = DATASETS // rig.shrink
    for name, shape in SHAPES.items():
        samples = _measure(rig, shape, most, check=name == "wide")
        cold = f"{most:,} datasets, {name}, on a new gateway"
        yield Target(cold, "s", samples.pop("cold"), at_most=MOST_SECONDS)
        yield Figure("  one request to Amp", "ms", samples.pop("Amp"))
        yield from (Figure(f"  {work}", "s", seconds) for work, seconds in samples.items())
    few = _measure(rig, SHAPES["wide"], most // 10)
    yield Figure(f"{most // 10:,} datasets, whose progress is read too", "s", few["cold"])
