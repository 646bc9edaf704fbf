"""What ten times the datasets cost an apply, a prune, a drain and a compiled plan."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .report import Figure, Result, Target
from .rig import SOURCE_DIR, Rig, require
from .servers import Gateway, Sim

DATASETS = 2000
LONGEST_CALL_SECONDS = 3600
MOVED = 1  # DRAIN_OUTCOME_MOVED
# Linear work costs ten times as much. The rest allows for lookups in larger maps, and for noise.
MOST_GROWTH = 12

# The sources of the dataset with each number. Number 0 is raw.
Shape = Callable[[int], list[int]]
SHAPES: dict[str, Shape] = {
    "wide": lambda _: [0],
    "deep": lambda number: [number - 1],
    "diamonds": lambda number: [number - number % 3] if number % 3 else [number - 2, number - 1],
}
UNITS = {"requests": "", "bytes read": "MB", "CPU": "s"}
# By the work, and then by the keys of UNITS.
Costs = dict[str, dict[str, float]]


def _project(shape: Shape, count: int, release: int) -> dict[str, object]:
    """Each release has a new raw manifest, and so every dataset in it is new."""
    manifest = (SOURCE_DIR / "examples/manifests/eth.json").read_text()
    require('"start_block": 0' in manifest, "the example's manifest has changed")
    manifest = manifest.replace('"start_block": 0', f'"start_block": {release}')
    datasets: list[dict[str, object]] = [{"name": "d0", "manifest_json": manifest}]
    for number in range(1, count):
        sources = shape(number)
        tables = [f"s{source}.{'t0' if source else 'blocks'}" for source in sources]
        datasets.append(
            {
                "name": f"d{number}",
                "dependencies": [{"alias": f"s{one}", "dataset": f"d{one}"} for one in sources],
                "tables": [
                    {"name": f"t{at}", "sql": f"SELECT block_num FROM {table} WHERE {number} > 0"}
                    for at, table in enumerate(tables)
                ],
            }
        )
    for dataset in datasets:
        dataset["version"] = f"{release}.0.0"
    return {"namespace": "graph", "datasets": datasets}


def _cost(sim: Sim, gateway: Gateway, run: Callable[[], None]) -> dict[str, float]:
    def totals() -> list[float]:
        counters = Path(f"/proc/{sim.process.child.pid}/io").read_text()
        written = int(counters.split("wchar:")[1].split()[0])
        return [sim.requests(), written / 1e6, gateway.process.cpu_seconds()]

    before = totals()
    run()
    used = (after - start for start, after in zip(before, totals(), strict=True))
    return dict(zip(UNITS, used, strict=True))


def _measure_rollout(sim: Sim, gateway: Gateway, shape: Shape, count: int) -> Costs:
    def apply(release: int, **flags: bool) -> None:
        project = _project(shape, count, release)
        for _ in gateway.stream("ApplyProject", LONGEST_CALL_SECONDS, project=project, **flags):
            pass

    def drain() -> None:
        sim.control("POST", "workers/worker-2/start")
        jobs = gateway.call("DrainWorker", timeout=LONGEST_CALL_SECONDS, node_id="worker-1").jobs
        outcomes = [job.outcome for job in jobs]
        require(outcomes == [MOVED] * count, "the prune left a job, or the drain did not move one")

    work: dict[str, Callable[[], None]] = {
        "apply": lambda: apply(2),
        "prune": lambda: apply(2, prune=True, delete_data=True),
        "drain": drain,
    }
    sim.control("PUT", "settings", manual=False, head=20)
    apply(1)
    return {name: _cost(sim, gateway, run) for name, run in work.items()}


def _measure_compile(sim: Sim, gateway: Gateway, shape: Shape, count: int) -> Costs:
    def compile_plan() -> None:
        project = _project(shape, count, 1)
        plan = gateway.call("CompileProject", timeout=LONGEST_CALL_SECONDS, project=project).plan
        require(plan.has_changes and not plan.has_errors, "the project did not compile")

    return {"compile": _cost(sim, gateway, compile_plan)}


def projects(rig: Rig) -> Iterator[Result]:
    """Ten times the datasets in an apply, a prune and a drain; one round"""
    return _growth(rig, _measure_rollout)


def compiles(rig: Rig) -> Iterator[Result]:
    """Ten times the datasets in a compiled plan; one round"""
    return _growth(rig, _measure_compile)


def _growth(rig: Rig, measure: Callable[[Sim, Gateway, Shape, int], Costs]) -> Iterator[Result]:
    most = DATASETS // rig.shrink
    # They mostly wait for amp-sim's steps, so the shapes run side by side.
    costs: dict[int, list[Costs]] = {}
    for count in (most // 10, most):
        sims = [Sim(rig) for _ in SHAPES]
        gateways = [Gateway(rig, {"eu": sim.port}) for sim in sims]
        with ThreadPoolExecutor(len(SHAPES)) as pool:
            counts = [count] * len(SHAPES)
            costs[count] = list(pool.map(measure, sims, gateways, SHAPES.values(), counts))
        for gateway, sim in zip(gateways, sims, strict=True):
            gateway.process.stop()
            sim.process.stop()
    for shape, small, large in zip(SHAPES, costs[most // 10], costs[most], strict=True):
        for work, cost in large.items():
            for name, unit in UNITS.items():
                yield Figure(f"{work} of {most:,} datasets, {shape}: {name}", unit, [cost[name]])
                times = [cost[name] / small[work][name]]
                yield Target("  / that for a tenth of them", "", times, at_most=MOST_GROWTH)
