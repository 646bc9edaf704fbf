"""Calls, stream churn, rollouts, fleet metrics, traces and faults, long enough to show a leak."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Iterator

import grpc

from .collector import KINDS, Collector
from .load import Read, Streams
from .report import Figure, Result, Target
from .rig import Rig, require, wait_until
from .rollouts import Rollouts
from .servers import DATASET, Gateway, Sim

SECONDS = 600
STREAMS = 200
# Two for each quarter.
LEAST_CYCLES = 8
# The cache is small so that it fills early: until then it grows by design.
CONFIG = """
[cache]
max_bytes = "256KiB"
[watch]
poll_interval = "100ms"
progress_interval = "200ms"
[controller_defaults]
read_timeout = "300ms"
write_timeout = "300ms"
health_timeout = "300ms"
[guards]
query_grace = "0s"
[fleet_metrics]
enabled = true
interval = "200ms"
[tracing]
endpoint = "{collector}"
"""
FAULTS: list[dict[str, object]] = [
    {"status": 503},
    {"drop": True},
    {"hang": True},
    {"body": '{"cut'},
    {"delay_ms": 50},
    {"drop": True, "apply": True, "method": "POST"},
]
# A rollout's fault lets fewer than this many requests pass first, so that it cuts different steps.
# A fault for one method counts only those.
REQUESTS_BEFORE_FAULT, POSTS_BEFORE_FAULT = 97, 11


def _calls(cycle: int, job: int) -> list[tuple[str, dict[str, object]]]:
    dataset: dict[str, object] = {"controller": "us", "dataset": DATASET}
    return [
        ("GetJob", {"job": {"controller": "us", "id": job}}),
        ("ListJobEvents", {"job": {"controller": "us", "id": job}}),
        ("GetDatasetManifest", dataset),
        ("DescribeDataset", {**dataset, "fresh": True}),
        ("DeployDataset", {**dataset, "force": True}),
        ("ListDatasets", {}),
        ("ListJobs", {}),
        ("ListSyncStates", {"controller": "us"}),
        ("CompareDataset", {"dataset": f"acme/missing_{cycle}"}),
    ]


def _answers(gateway: Gateway, controller: str) -> bool:
    """Jobs are never cached, so this reaches the controller."""
    try:
        return not gateway.call("ListJobs", controller=controller, page_size=1).unreachable
    except grpc.RpcError:
        return False


def _cycle(
    rig: Rig, gateway: Gateway, sim: Sim, staging: Sim, rollouts: Rollouts, cycle: int
) -> None:
    """Opens streams on new jobs, calls with and without a fault, and drops the connections.
    Meanwhile a project is applied on `staging`, and meets the same fault."""
    fault = FAULTS[cycle % len(FAULTS)]
    rollouts.plan()
    skip = cycle * 13 % (POSTS_BEFORE_FAULT if "method" in fault else REQUESTS_BEFORE_FAULT)
    staging.control("POST", "faults", skip=skip, **fault)
    rollouts.start_applying()

    jobs = sim.add_jobs(5)
    requests: list[dict[str, object]] = [
        {"job": {"controller": "us", "id": job}, "follow": True} for job in jobs
    ]
    held = [
        Streams.of(rig, gateway, "WatchJob", STREAMS, *requests),
        Streams.of(rig, gateway, "WatchJobs", STREAMS // 10, {"include_progress": True}),
    ]
    for rpc, fields in _calls(cycle, jobs[0])[:-1] * 5:
        gateway.call(rpc, **fields)
    held.append(Streams.of(rig, gateway, "WatchSync", 10, {"controller": "us", "dataset": DATASET}))

    sim.control("POST", "faults", **fault)
    for job in jobs:
        sim.add_events(job, 10)
    for rpc, fields in _calls(cycle, jobs[0]):
        with contextlib.suppress(grpc.RpcError):
            gateway.call(rpc, **fields)
    time.sleep(rig.seconds / 2)
    for faulty in (sim, staging):
        faulty.control("DELETE", "faults")
    wait_until(
        lambda: _answers(gateway, "us") and _answers(gateway, "staging"),
        "the controllers to count as up",
    )

    held[0].next_wave()
    for streams in held:
        streams.client.check_running()
        streams.client.stop()
    for job in jobs:
        sim.control("POST", f"jobs/{job}/transition", status="COMPLETED")
        gateway.call("DeleteJob", job={"controller": "us", "id": job})
    rollouts.finish()
    wait_until(lambda: gateway.metric("ampgw_streams") == 0, "the streams to end")


def _work_done(gateway: Gateway, rollouts: Rollouts, collector: Collector) -> dict[str, float]:
    """Running totals, each of which must grow in every quarter of the soak."""
    return {
        "calls and streams": gateway.metric("ampgw_calls_total"),
        "streams": gateway.metric("ampgw_calls_total", 'method="Watch'),
        "plans": rollouts.plans,
        "applies": rollouts.applies,
        "steps of applies done": rollouts.steps,
        "versions of the project published": rollouts.published,
        "scrapes with fleet metrics of the project": rollouts.scrapes_with_tables,
        **{f"{kind} spans collected": collector.spans(kind) for kind in KINDS.values()},
    }


def soak(rig: Rig) -> Iterator[Result]:
    """Ten minutes of calls, streams, rollouts, fleet metrics, traces and faults"""
    steady, faulty, staging, collector = Sim(rig), Sim(rig), Sim(rig), Collector(rig)
    staging.control("PUT", "settings", manual=False)
    controllers = {"eu": steady.port, "us": faulty.port, "staging": staging.port}
    gateway = Gateway(rig, controllers, CONFIG.format(collector=collector.url))
    rollouts = Rollouts(rig, gateway, "staging")
    probe = Read.of(gateway, "GetDataset", dataset=DATASET, controller="eu").start(rig, "probe")
    end = time.monotonic() + SECONDS / rig.shrink
    memory: list[float] = []
    descriptors: list[float] = []
    work = [_work_done(gateway, rollouts, collector)]
    while len(memory) < LEAST_CYCLES or time.monotonic() < end:
        _cycle(rig, gateway, faulty, staging, rollouts, cycle=len(memory))
        memory.append(gateway.process.memory_bytes("RssAnon") / 1e6)
        descriptors.append(float(gateway.process.descriptors()))
        work.append(_work_done(gateway, rollouts, collector))
    probe.check_running()
    wait_until(
        lambda: collector.spans("server", "/ApplyProject") == rollouts.applies,
        "a span of every apply",
    )

    yield Figure("cycles, each with a fault on two controllers", "", [len(memory)])
    marks = [work[len(memory) * quarter // 4] for quarter in range(5)]
    for name, total in work[-1].items():
        for quarter, (before, after) in enumerate(itertools.pairwise(marks), 1):
            require(after[name] > before[name], f"quarter {quarter} had no {name}")
        yield Figure(name, "", [total])
    require(rollouts.failed_applies, "no fault cut an apply")
    yield Figure("applies that ended with an error", "", [rollouts.failed_applies])
    yield Target("spans dropped", "", [gateway.metric("ampgw_spans_dropped_total")], at_most=0)
    quarter = len(memory) // 4
    for name, unit, samples, slack in [
        ("memory", "MB", memory, 1.02),
        ("descriptors", "", descriptors, 1.1),
    ]:
        early, late = samples[quarter : 2 * quarter], samples[-quarter:]
        yield Figure(f"{name} in the second quarter", unit, early)
        yield Figure(f"{name} in the last quarter", unit, late)
        ratio = statistics.median(late) / statistics.median(early)
        yield Target("  last / second", "", [ratio], at_most=slack)
