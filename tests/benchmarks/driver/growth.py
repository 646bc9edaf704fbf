"""What ten times the work costs. Each sample is from a new gateway."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .report import Figure, Result, Target
from .rig import Rig, require
from .servers import Gateway, Sim, StaticAmp
from .streams import WatchedJob

JOBS_PER_CONTROLLER = 200


@dataclass
class Cost:
    cpu_seconds: float
    peak_bytes: int


def _cost(gateway: Gateway, work: Callable[[], object]) -> Cost:
    process = gateway.process
    # The first call pays for what is set up once, which would flatter the ratio.
    gateway.call("ListControllers")
    cpu_before, memory_before = process.cpu_seconds(), process.memory_bytes()
    work()
    cost = Cost(process.cpu_seconds() - cpu_before, process.memory_bytes("VmHWM") - memory_before)
    process.stop()
    return cost


def _read_up_to(total: int, batches: Iterator[int]) -> None:
    seen = 0
    while seen < total:
        seen += next(batches)
    require(seen == total, f"got {seen} rows, not {total}")


def _dataset_pages(gateway: Gateway) -> Iterator[int]:
    token = ""
    while True:
        page = gateway.call("ListDatasets", page_size=1000, page_token=token)
        yield len(page.datasets)
        token = page.next_page_token
        require(token, "the list of datasets ended early")


def _datasets(rig: Rig, count: int) -> Callable[[], Cost]:
    replies = {"/datasets": Sim(rig).dataset_list(count), "/workers": b'{"workers":[]}'}
    amp = StaticAmp(rig, replies)

    def sample() -> Cost:
        gateway = Gateway(rig, {"eu": amp.port})
        return _cost(gateway, lambda: _read_up_to(count, _dataset_pages(gateway)))

    return sample


def _snapshot(rig: Rig, controllers: int, jobs: int) -> Callable[[], Cost]:
    sim = Sim(rig)
    sim.add_jobs(jobs)

    def sample() -> Cost:
        gateway = Gateway(rig, {f"amp{number}": sim.port for number in range(controllers)})
        batches = (len(response.changes) for response in gateway.stream("WatchJobs"))
        return _cost(gateway, lambda: _read_up_to(controllers * jobs, batches))

    return sample


def _events(rig: Rig, count: int) -> Callable[[], Cost]:
    sim = Sim(rig)
    (job,) = sim.add_jobs(1)
    # They are the only events, so the last id is their number.
    total = sim.add_events(job, count)

    def sample() -> Cost:
        gateway = Gateway(rig, {"eu": sim.port})
        batches = (len(each.events) for each in gateway.stream("WatchJob", job={"id": job}))
        return _cost(gateway, lambda: _read_up_to(total, batches))

    return sample


def _streams(rig: Rig, count: int) -> Callable[[], Cost]:
    sim = Sim(rig)

    def sample() -> Cost:
        watched = WatchedJob(rig, sim)
        return _cost(watched.gateway, lambda: watched.deliver(watched.watch(count)))

    return sample


# What grows, to how many, and how to sample the cost of that many.
WORK: list[tuple[str, int, Callable[[Rig, int], Callable[[], Cost]]]] = [
    ("datasets", 100_000, _datasets),
    ("jobs", 20_000, lambda rig, count: _snapshot(rig, 1, count)),
    ("events", 100_000, _events),
    ("streams", 10_000, _streams),
    ("controllers", 100, lambda rig, count: _snapshot(rig, count, JOBS_PER_CONTROLLER)),
]


def growth(rig: Rig) -> Iterator[Result]:
    """Ten times the datasets, jobs, events, streams and controllers"""
    for name, most, prepare in WORK:
        count = max(most // rig.shrink, 10)
        small, large = prepare(rig, count // 10), prepare(rig, count)
        pairs = [(small(), large()) for _ in range(rig.rounds)]
        yield Figure(f"CPU for {count:,} {name}", "ms", [big.cpu_seconds * 1e3 for _, big in pairs])
        times = [big.cpu_seconds / tenth.cpu_seconds for tenth, big in pairs]
        yield Target("  / that for a tenth of them", "", times, at_most=10)
        yield Figure(
            f"memory for {count:,} {name}", "MB", [big.peak_bytes / 1e6 for _, big in pairs]
        )
        sizes = [big.peak_bytes / max(tenth.peak_bytes, 1) for tenth, big in pairs]
        yield Target("  / that for a tenth of them", "", sizes, at_most=10)
