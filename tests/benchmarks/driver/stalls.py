"""The latency of cached reads while the gateway has something large to do."""

import json
import time
from collections.abc import Callable, Iterator

from .load import Read, printed
from .report import Figure, Result, Target
from .rig import Rig, require, wait_until
from .servers import DATASET, Gateway, Sim, StaticAmp, fetch
from .streams import STREAMS, WatchedJob

LARGE_REPLY_BYTES = 32_000_000


def _reads_during(
    rig: Rig, gateway: Gateway, what: str, disturb: Callable[[], object]
) -> Iterator[Result]:
    """Only reads that began during `disturb` count, so quiet time does not dilute the tail."""
    probe = Read.of(gateway, "GetDataset", dataset=DATASET, controller="eu").start(rig, "probe")
    wait_until(lambda: printed(probe), "the first read")
    spans = []
    for _ in range(rig.rounds):
        began = time.monotonic()
        disturb()
        spans.append((began, time.monotonic()))
        time.sleep(rig.seconds / 10)
    wait_until(lambda: printed(probe)[-1][0] > spans[-1][1], "the last read")
    reads = printed(probe)
    probe.stop()
    rounds = [sorted(took for at, took in reads if start <= at <= end) for start, end in spans]
    require(all(rounds), f"no read began during {what}")
    yield Figure(f"{what} takes", "ms", [(end - start) * 1e3 for start, end in spans])
    tails = [times[len(times) * 99 // 100] * 1e3 for times in rounds]
    yield Target("  p99 of cached reads meanwhile", "ms", tails, at_most=20)


def _event_list(sim: Sim, job: int, size: int) -> bytes:
    reply = json.loads(fetch(sim.port, f"/jobs/{job}/events"))
    event = reply["events"][-1]
    count = size // len(json.dumps({**event, "id": size}, separators=(",", ":")))
    reply["events"] = [{**event, "id": size + number} for number in range(count)]
    return json.dumps(reply, separators=(",", ":")).encode()


def stalls(rig: Rig) -> Iterator[Result]:
    """Cached reads while a 32 MB reply is parsed, or 10,000 streams get an event"""
    sim, size = Sim(rig), LARGE_REPLY_BYTES // rig.shrink
    (job,) = sim.add_jobs(1)
    datasets = sim.dataset_list(size * 1000 // len(sim.dataset_list(1000)))
    amp = StaticAmp(
        rig, {"/datasets": datasets, f"/jobs/{job}/events": _event_list(sim, job, size)}
    )
    gateway = Gateway(rig, {"eu": sim.port, "large": amp.port})

    def list_datasets() -> None:
        page = gateway.call("ListDatasets", fresh=True, controller="large")
        require(page.datasets and not page.unreachable, "the list of datasets was not read")

    def list_events() -> None:
        page = gateway.call("ListJobEvents", job={"controller": "large", "id": job})
        require(page.events and not page.unreachable, "the list of events was not read")

    yield from _reads_during(rig, gateway, f"{size / 1e6:g} MB of datasets", list_datasets)
    yield from _reads_during(rig, gateway, f"{size / 1e6:g} MB of events", list_events)
    gateway.process.stop()

    watched, count = WatchedJob(rig, sim), STREAMS // rig.shrink
    streams = watched.watch(count)
    what = f"an event to {count:,} streams"
    yield from _reads_during(rig, watched.gateway, what, lambda: watched.deliver(streams))
