"""What `ampgw ui` costs Amp, how soon it shows a change, and how it draws a large fleet."""

import contextlib
import os
import shutil
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from .projects import SHAPES, Shape
from .report import Figure, Result, Target
from .rig import LOAD_CORE, SERVER_CORE, Rig, require, wait_until
from .servers import Gateway, Sim, fetch
from .status import deploy_graph

FEW, MANY = 40, 1000
TABS = 8
# Longer than it takes a new page to settle, and a whole number of its routine checks.
WARM_SECONDS, COUNTED_SECONDS = 35, 120
SCROLL_SECONDS = 5

# From the start of the navigation until a frame with that many nodes has been painted.
FIRST_DRAW = """async (nodes) => {
  while (document.querySelectorAll(".node").length < nodes) await new Promise(requestAnimationFrame);
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return performance.now() / 1000;
}"""
# The milliseconds between frames.
SCROLL = """async ([selector, seconds]) => {
  const gaps = [];
  const began = await new Promise(requestAnimationFrame);
  for (let last = began; last - began < seconds * 1000; last += gaps.at(-1)) {
    document.querySelector(selector).scrollBy(12, 12);
    gaps.push((await new Promise(requestAnimationFrame)) - last);
  }
  return gaps;
}"""


class World:
    """Running datasets on a growing chain, and a gateway with default settings."""

    def __init__(self, rig: Rig, shape: Shape, count: int) -> None:
        self._rig = rig
        self.sim = Sim(rig)
        fetch(self.sim.port, "/datasets/acme/eth", "DELETE")
        deploy_graph(self.sim, shape, count)
        self.sim.control("PUT", "settings", manual=False, head=100, head_blocks_per_second=1)
        self.gateway = Gateway(rig, {"eu": self.sim.port})

    def start_console(self) -> str:
        """Gives its address."""
        address = f"--gateway=127.0.0.1:{self.gateway.process.port}"
        self.console = self._rig.start(SERVER_CORE, self._rig.bin_dir / "ampgw", address, "ui")
        wait_until(lambda: "\n" in self.console.output.read_text(), "the console's address")
        return self.console.output.read_text().splitlines()[0]

    def watch(self, rpc: str, hear: Callable[[Any], object] = id, **fields: object) -> None:
        def read() -> None:
            with contextlib.suppress(grpc.RpcError):
                for response in self.gateway.stream(rpc, 3600, **fields):
                    hear(response)

        threading.Thread(target=read, daemon=True).start()

    def stop(self) -> None:
        self.gateway.process.stop()
        self.sim.process.stop()


def _open(profile: Any, url: str) -> Any:
    page = profile.new_page()
    page.goto(url)
    return page


def _await_well(page: Any, count: int) -> None:
    page.locator(".counts").get_by_text(f"{count:,} well").wait_for(timeout=300_000)


def _load_on_amp(rig: Rig, browser: Any) -> Iterator[Result]:
    """Three fleets side by side, so that they meet the same machine."""
    worlds = {tabs: World(rig, SHAPES["wide"], FEW) for tabs in (0, 1, TABS)}
    worlds[0].watch("WatchJobs", include_progress=True)
    worlds[0].watch("WatchDatasets")
    with browser.new_context() as profile:
        for tabs in (1, TABS):
            url = worlds[tabs].start_console()
            for _ in range(tabs):
                _await_well(_open(profile, url), FEW)
        time.sleep(WARM_SECONDS / rig.shrink)
        before = {tabs: world.sim.requests() for tabs, world in worlds.items()}
        time.sleep(seconds := COUNTED_SECONDS / rig.shrink)
        rates = {tabs: (worlds[tabs].sim.requests() - before[tabs]) / seconds for tabs in worlds}
    for world in worlds.values():
        world.stop()
    yield Figure(f"{FEW} datasets, one watcher of jobs and datasets", "requests/s", [rates[0]])
    yield Target("  one page / that watcher", "", [rates[1] / rates[0]], at_most=1)
    yield Figure(f"  {TABS} tabs / one page", "", [rates[TABS] / rates[1]])


def _delay_of_failure(world: World, page: Any) -> float:
    """From when a stream has the first job's failure until the page shows it as the root cause."""
    heard: list[float] = []
    caught_up = threading.Event()

    def hear(response: Any) -> None:
        if response.controllers[0].caught_up:
            caught_up.set()
        if any(change.job.status_text == "FATAL" for change in response.changes):
            heard.append(time.monotonic())

    world.watch("WatchJobs", hear)
    wait_until(caught_up.is_set, "the stream's snapshot")
    is_shown = """() => document.querySelector('.node.cause[data-key="eu/graph/d0"]') !== null"""
    require(not page.evaluate(is_shown), "the page shows a failure before there is one")
    world.sim.control("POST", "jobs/1/transition", status="FATAL")
    page.wait_for_function(is_shown, polling=10, timeout=300_000)
    shown = time.monotonic()
    wait_until(lambda: heard, "the stream to tell of the failure")
    return shown - heard[0]


def _measure(rig: Rig, browser: Any, shape: Shape, count: int) -> dict[str, list[float]]:
    world = World(rig, shape, count)
    url = world.start_console()
    samples: dict[str, list[float]] = defaultdict(list)
    with browser.new_context(viewport={"width": 1440, "height": 900}) as profile:
        began = time.monotonic()
        page = _open(profile, url)
        page.evaluate(FIRST_DRAW, count)
        samples["cold"].append(time.monotonic() - began)
        _await_well(page, count)
        samples["judged"].append(time.monotonic() - began)
        for _ in range(rig.rounds):
            page.reload()
            samples["draw"].append(page.evaluate(FIRST_DRAW, count))
        for view, selector in (("table", ".datasets"), ("graph", ".viewport")):
            page.get_by_role("link", name=view.title(), exact=True).click()
            page.locator(selector).wait_for()
            gaps = page.evaluate(SCROLL, [selector, SCROLL_SECONDS])
            samples[f"{view} rate"].append(1000 / statistics.mean(gaps))
            samples[f"{view} gap"].append(max(gaps))
        samples["delay"].append(_delay_of_failure(world, page))
    samples["memory"].append(world.console.memory_bytes("VmHWM") / 1e6)
    world.console.stop()
    world.stop()
    return samples


def console(rig: Rig) -> Iterator[Result]:
    """`ampgw ui` in headless Chromium, with 40 and 1,000 running datasets"""
    from playwright.sync_api import sync_playwright

    require(path := shutil.which("chromium"), "chromium is not on PATH")
    # The browser gets both cores, as it would on a laptop.
    os.sched_setaffinity(0, {SERVER_CORE, LOAD_CORE})
    rig.cleanup.callback(os.sched_setaffinity, 0, {LOAD_CORE})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield from _load_on_amp(rig, browser)
        many = MANY // rig.shrink
        for name, count in [("wide", FEW), *((name, many) for name in SHAPES)]:
            samples = _measure(rig, browser, SHAPES[name], count)
            yield Target(f"{count:,} datasets, {name}: a reload", "s", samples["draw"], at_most=2)
            yield Figure("  the first drawing, from a new gateway", "s", samples["cold"])
            yield Figure("  until every health is known", "s", samples["judged"])
            for view in ("graph", "table"):
                yield Figure(f"  scrolling the {view}", "frames/s", samples[f"{view} rate"])
                yield Figure("    its longest frame", "ms", samples[f"{view} gap"])
            yield Target("  a failure shows after its stream", "s", samples["delay"], at_most=2)
            yield Figure("  peak memory of ampgw", "MB", samples["memory"])
