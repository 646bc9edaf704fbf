"""Runs the benchmarks that are named, and prints each figure beside its target."""

import argparse
import contextlib
import os
import resource
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc

from . import (
    chart,
    console,
    fairness,
    fleet_metrics,
    growth,
    identity,
    lookups,
    projects,
    reads,
    replica,
    soak,
    stalls,
    status,
    streams,
)
from .report import Comparison, Figure, Result, Target
from .rig import LOAD_CORE, SERVER_CORE, Invalid, Rig

BENCHMARKS: dict[str, Callable[[Rig], Iterator[Result]]] = {
    "dataset": reads.dataset,
    "manifest": reads.manifest,
    "uncached": reads.uncached,
    "lookups": lookups.lookups,
    "jwt": identity.jwt,
    "fairness": fairness.fairness,
    "streams": streams.streams,
    "stalls": stalls.stalls,
    "growth": growth.growth,
    "replica": replica.replica,
    "fleet": fleet_metrics.fleet,
    "status": status.status,
    "console": console.console,
    "projects": projects.projects,
    "compiles": projects.compiles,
    "soak": soak.soak,
}
# These run only when they are named.
LONG = {"status", "console", "projects", "compiles", "soak"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures the gateway beside its peers. Exits with 1 if a target is missed.\n"
        "With AMPGW_BIN_DIR set, it uses the programs there and builds nothing.",
        epilog="benchmarks:\n"
        + "\n".join(f"  {name:<10}{run.__doc__}" for name, run in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names",
        nargs="*",
        metavar="BENCHMARK",
        help="by default, all but status, console, projects, compiles and soak",
    )
    parser.add_argument("--rounds", type=int, help="by default 7, or 1 with --quick")
    parser.add_argument("--quick", action="store_true", help="a tenth of the work, and no verdict")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write the comparisons as SVG")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {name!r}; choose from {', '.join(BENCHMARKS)}")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if SERVER_CORE == LOAD_CORE and not arguments.quick:
        parser.error("the server and the load each need a core")
    return arguments


def run(name: str, arguments: argparse.Namespace) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as cleanup:
        bin_dir = Path(os.environ["AMPGW_BIN_DIR"])
        rounds, seconds, shrink = (1, 0.2, 10) if arguments.quick else (7, 1.0, 1)
        rounds = arguments.rounds or rounds
        yield from BENCHMARKS[name](Rig(bin_dir, Path(directory), cleanup, rounds, seconds, shrink))


def main() -> int:
    arguments = parse_arguments()
    # So that the servers are stopped, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.sched_setaffinity(0, {LOAD_CORE})
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))

    results = []
    for name in arguments.names or [name for name in BENCHMARKS if name not in LONG]:
        print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
        for result in run(name, arguments):
            # Targets are for the full size.
            if arguments.quick and isinstance(result, Target):
                result = Figure(result.name, result.unit, result.samples)
            print(result, flush=True)
            results.append(result)
    if arguments.chart:
        arguments.chart.write_text(chart.svg([r for r in results if isinstance(r, Comparison)]))
    return int(any(isinstance(result, Target) and not result.met for result in results))


try:
    sys.exit(main())
except (Invalid, grpc.RpcError) as error:
    print(f"No figure: {error}", file=sys.stderr)
    sys.exit(2)
except KeyboardInterrupt:
    sys.exit(130)
