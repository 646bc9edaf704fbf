"""What the console's views show, and how a person gets around them."""

import random
import re

import pytest
from harness import wait_until
from harness.browser import expect
from harness.datasets import DIAMOND, deploy, manifest

VIEWS = ["graph", "table", "rollouts", "fleet", "dataset?on=eu&name=acme/gas"]


@pytest.fixture
def console(ampgw, sim, open_console):
    deploy(sim, DIAMOND)
    opened = open_console(ampgw)
    expect(opened.page.locator(".counts")).to_contain_text("4 well")
    return opened


def names_in_table(page):
    return page.locator("tbody tr td:first-child")


def test_a_dataset_shows_its_versions_tables_neighbours_and_job(console, ampgw):
    console.node("acme/gas").click()
    digest = ampgw.json("datasets get acme/gas")["dataset"]["manifest_hash"]
    expect(console.section("Versions")).to_contain_text(f"1.0.0latest{digest}")
    console.page.get_by_role("button", name="Copy the hash of 1.0.0").click()
    assert wait_until(console.clipboard) == digest

    tables = console.section("Tables")
    expect(tables).to_contain_text(re.compile(r"Blocks 0–1,000.*iB in \d+ file"))
    expect(tables.locator("pre")).to_contain_text("FROM s0.blocks")
    tables.get_by_text("Schema").click()
    expect(tables.get_by_role("row", name="gas_used UInt64 no")).to_be_visible()
    expect(console.section("Reads").get_by_role("link")).to_have_text(["acme/eth@1.0.0"])
    expect(console.section("Read by").get_by_role("link")).to_have_text(["acme/dashboard@1.0.0"])
    expect(console.section("Job").locator("tbody td:nth-child(2)")).to_have_text(
        ["RUNNING", "SCHEDULED"]
    )

    console.go("dataset?on=eu&name=acme/none")
    expect(console.page.locator("main")).to_contain_text("no such dataset")


def test_filters_and_order_are_in_the_address(console, sim):
    page = console.page
    jobs = deploy(sim, {"beta/eth": [], "beta/gas": ["beta/eth"]})
    page.get_by_role("link", name="Table").click()
    # The graph has a search box too.
    expect(names_in_table(page)).to_have_count(6)
    page.get_by_role("searchbox").press_sequentially("GAS")
    expect(names_in_table(page)).to_have_text(["acme/gas", "beta/gas"])
    page.get_by_role("button", name="Dataset").click()
    page.get_by_role("button", name="Dataset").click()
    expect(names_in_table(page)).to_have_text(["beta/gas", "acme/gas"])
    page.reload()
    expect(names_in_table(page)).to_have_text(["beta/gas", "acme/gas"])
    expect(names_in_table(console.new_tab(page.url))).to_have_text(["beta/gas", "acme/gas"])

    page.get_by_label("Filter by namespace").select_option("acme")
    page.get_by_role("link", name="Graph").click()
    expect(page.locator(".node .name")).to_have_text(["acme/gas"])
    page.get_by_label("Trouble only").check()
    page.get_by_role("link", name="Show all").click()
    expect(page.get_by_role("searchbox")).to_have_value("")
    sim.control("POST", f"/jobs/{jobs['beta/eth']}/transition", status="FATAL")
    page.get_by_label("Trouble only").check()
    expect(page.locator(".node .name")).to_have_text(["beta/eth", "beta/gas"])


def test_the_keyboard_reaches_a_dataset_and_keeps_its_place_through_updates(console, sim):
    page = console.page
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    for _ in range(20):
        if not page.locator(".node:focus").count():
            page.keyboard.press("Tab")
    expect(console.node("acme/eth")).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    # It moves in the picture, since it goes to the top.
    sim.control("POST", "/jobs/3/transition", status="FATAL")
    expect(console.health("acme/tokens")).to_have_text("failed")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("acme/tokens@1.0.0")
    expect(page.locator("main")).to_be_focused()


def test_every_view_fits_a_narrow_window_in_both_schemes(console, sim):
    deploy(sim, {f"{'n' * 70}/{'d' * 70}": []})
    page = console.page
    expect(page.locator(".node")).to_have_count(5)
    page.set_viewport_size({"width": 360, "height": 700})
    for view in VIEWS:
        console.go(view)
        expect(page.locator("main :is(.node, td, section)").first).to_be_visible()
        expect(page.get_by_text("Reading…")).to_have_count(0)
        for part in ("html", "main"):
            assert page.locator(part).evaluate("(it) => it.scrollWidth") <= 360, view
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_the_fleet_has_workers_both_controllers_and_unused_storage(
    start_sim, start_gateway, ampgw_at, open_console
):
    staging, production = start_sim(), start_sim()
    gateway = start_gateway(controllers={"staging": staging, "production": production})
    ampgw = ampgw_at(gateway.address)
    deploy(production, DIAMOND)
    deploy(staging, DIAMOND | {"acme/gone": []})
    staging.register("acme/gas@1.1.0", manifest("acme/gas@1.1.0", ["acme/eth@1.0.0"]))
    staging.control("POST", "/workers/spare/start")
    staging.control("POST", "/workers/spare/kill")
    ampgw.run("sync wait acme/gone --until-block 1 --controller staging")
    ampgw.run("jobs stop staging/5")
    ampgw.run("jobs wait staging/5", status=3)
    ampgw.run("datasets delete acme/gone --force --yes --controller staging")

    console = open_console(ampgw)
    console.page.get_by_label("Filter by controller").select_option("production")
    expect(console.page.locator(".node")).to_have_count(4)
    console.go("fleet")
    expect(console.section("Controllers").locator(".badge")).to_have_text(["live"] * 2)
    expect(console.section("Workers")).to_contain_text("sparestagingdead")
    first = console.section("Latest on each controller").locator("tbody tr").first
    expect(first).to_contain_text(re.compile(r"acme/gas1\.0\.0.*1\.1\.0.*versions differ"))
    first.get_by_role("button", name="Compare").click()
    summary = ampgw.json("datasets compare acme/gas")["summary"]
    expect(first).to_contain_text(summary)
    storage = console.section("Storage that nothing uses")
    expect(storage.locator("tbody tr")).to_have_text([re.compile("staging/.*acme/gone@")] * 3)
    expect(storage).to_contain_text("Every table revision is in use")


def test_a_thousand_datasets_each_have_a_node_and_a_row(ampgw, sim, open_console):
    chooser = random.Random(7)
    names = [f"team{number % 7}/d{number}" for number in range(1000)]
    graph = {
        name: sorted(set(chooser.choices(names[: min(place, 120)], k=2))) if place > 9 else []
        for place, name in enumerate(names)
    }
    deploy(sim, graph, end_block="10")
    console = open_console(ampgw)
    expect(console.page.locator(".node")).to_have_count(1000)
    console.go("table?sort=-name")
    expect(names_in_table(console.page)).to_have_count(1000)
    expect(names_in_table(console.page).first).to_have_text("team6/d993")


@pytest.mark.parametrize("seed", range(3))
def test_a_layout_has_every_edge_and_no_overlap(ampgw, open_console, seed):
    chooser = random.Random(seed)
    page = open_console(ampgw).page
    for size in (1, 2, 11, 12, 40, 200):
        for has_cycles in (False, True):
            sources = []
            for node in range(size):
                among = range(size if has_cycles else min(node, chooser.choice([3, size])))
                picked = chooser.sample(among, min(len(among), chooser.choice([0, 1, 1, 1, 2])))
                sources.append([one for one in picked if one != node])
            urgent = chooser.sample(range(size), chooser.choice([0, 1]))
            layout = page.evaluate(
                "async (given) => (await import('/layout.js')).layOut(...given)", [sources, urgent]
            )
            boxes = layout["nodes"]
            assert len(boxes) == size
            for place, box in enumerate(boxes):
                assert box["x"] + box["width"] <= layout["width"]
                assert box["y"] + box["height"] <= layout["height"]
                for other in boxes[:place]:
                    apart = abs(box["x"] - other["x"]), abs(box["y"] - other["y"])
                    assert apart[0] >= box["width"] or apart[1] >= box["height"]
            edges = sorted((edge["from"], to) for edge in layout["edges"] for to in edge["to"])
            assert edges == sorted((one, node) for node, own in enumerate(sources) for one in own)
            assert has_cycles or all(boxes[one]["x"] < boxes[node]["x"] for one, node in edges)
            assert all(boxes[node]["y"] == 0 for node in urgent)
