"""What [fleet_metrics] costs the gateway."""

import json
import time
from collections.abc import Iterator

from .report import Figure, Result
from .rig import SOURCE_DIR, Rig, wait_until
from .servers import Gateway, Sim, fetch

DATASETS = 1000
# The default of fleet_metrics.interval.
SECONDS = 30


def _deploy(sim: Sim, count: int) -> int:
    """Gives the number of tables. Each manifest differs, or the jobs would share theirs."""
    manifest = json.loads((SOURCE_DIR / "examples/manifests/eth.json").read_text())
    for number in range(count):
        body = {"namespace": "acme", "name": f"eth_{number}", "version": "1.0.0"}
        fetch(
            sim.port, "/datasets", "POST", body | {"manifest": manifest | {"start_block": number}}
        )
        path = f"/datasets/acme/eth_{number}/versions/1.0.0/deploy"
        job = json.loads(fetch(sim.port, path, "POST", {"end_block": "9999"}))["job_id"]
        sim.control("POST", f"jobs/{job}/transition", status="RUNNING")
        sim.control("PUT", f"jobs/{job}/tables/*", ranges=[[number, number + 1]], lag_seconds=5)
    return count * len(manifest["tables"])


def fleet(rig: Rig) -> Iterator[Result]:
    """Fleet metrics for 1,000 running datasets of three tables"""
    sim = Sim(rig)
    tables = _deploy(sim, DATASETS // rig.shrink)
    idle = Gateway(rig, {"eu": sim.port})
    seconds = SECONDS / rig.shrink
    config = f'[fleet_metrics]\nenabled = true\ninterval = "{seconds}s"'
    gateway = Gateway(rig, {"eu": sim.port}, config)
    wait_until(lambda: gateway.scrape().count(b"\nampgw_table_block{") == tables, "every table")

    cpu_before = gateway.process.cpu_seconds()
    time.sleep(seconds)
    cpu = gateway.process.cpu_seconds() - cpu_before
    times = []
    for _ in range(rig.rounds):
        began = time.monotonic()
        size = len(gateway.scrape())
        times.append((time.monotonic() - began) * 1e3)

    yield Figure("series", "", [gateway.metric("ampgw_fleet_series")])
    yield Figure("size of a scrape", "MB", [size / 1e6])
    yield Figure("time of a scrape", "ms", times)
    added = gateway.process.memory_bytes("VmHWM") - idle.process.memory_bytes("VmHWM")
    yield Figure("peak memory, above that of an idle gateway", "MB", [added / 1e6])
    yield Figure("CPU for polls", "% of one", [100 * cpu / seconds])
