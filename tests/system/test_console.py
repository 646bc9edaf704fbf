"""The console follows a fleet: rollouts, trouble and its repair, and outages."""

import itertools
import re
import shutil
import signal

from harness import SOURCE_DIR, wait_until
from harness.browser import expect
from harness.datasets import DIAMOND, deploy, manifest
from harness.operated import OperatedGateway, caller, controller


def expect_all(console, health, names=DIAMOND, controller="eu"):
    for name in names:
        expect(console.health(name, controller)).to_have_text(health)


def test_an_empty_fleet_says_how_to_start_and_then_shows_two_rollouts(
    ampgw, sim, open_console, tmp_path
):
    console = open_console(ampgw)
    page = console.page
    expect(page.locator("main")).to_contain_text("ampgw init")
    page.evaluate("window.notReloaded = true")

    project = shutil.copytree(SOURCE_DIR / "examples/project", tmp_path / "project")
    sim.set(blocks_per_second=0)
    apply = ampgw.start("apply --yes --project", project)
    page.get_by_role("link", name="A rollout is in progress").click()
    expect(page.locator(".rollout").first).to_contain_text("Readers get nothing yet")
    sim.set(blocks_per_second=5000)
    assert apply.wait() == 0
    expect(page.locator(".rollout")).to_have_count(0)
    page.get_by_role("link", name="Graph").click()
    expect_all(console, "ok")
    left = {name: console.node(name).bounding_box()["x"] for name in DIAMOND}
    assert all(left[source] < left[name] for name in DIAMOND for source in DIAMOND[name])

    file = project / "amp-project.toml"
    file.write_text(file.read_text().replace("15000000", "20000000"))
    ampgw.run("bump --project", project)
    sim.set(blocks_per_second=0)
    apply = ampgw.start("apply --yes --project", project)
    page.get_by_role("link", name="Rollouts 1").click()
    job = sim.jobs()[0]["id"]
    rollout = page.locator(".rollout")

    def fill_to(block):
        sim.control("PUT", f"/jobs/{job}/tables/*", ranges=[[0, block]])
        expect(rollout).to_contain_text(f"{1000 - block} blocks short of what readers get")
        return rollout.locator(".badge").inner_text()

    wait_until(lambda: sim.jobs()[0]["status"] == "RUNNING")
    # The gateway calls it ok once it has seen it grow.
    assert any(fill_to(block) == "catching up" for block in range(400, 500))
    expect(rollout).to_contain_text(re.compile(r"block 4\d\d.*Readers get 1\.0\.0.*block 1,000"))

    page.get_by_role("link", name="acme/dashboard").click()
    expect(page.locator("main")).to_contain_text("Readers of latest get 1.0.0")
    sim.set(blocks_per_second=5000)
    assert apply.wait() == 0
    version = ampgw.json("datasets versions acme/dashboard")["latest"]
    expect(page.locator("h1")).to_have_text(f"acme/dashboard@{version}")
    expect(page.locator("figcaption").first).to_contain_text("Gained 600 blocks")
    expect(page.locator("figure path").first).to_be_visible()
    expect(page.get_by_role("link", name="Rollouts", exact=True)).to_be_visible()
    assert page.evaluate("window.notReloaded")


def test_a_dead_worker_is_the_root_cause_and_the_copied_command_repairs_it(
    ampgw, sim, open_console
):
    sim.control("POST", "/workers/worker-2/start")
    deploy(sim, {"acme/eth": []}, worker_id="worker-2")
    readers = {name: sources for name, sources in DIAMOND.items() if sources}
    deploy(sim, readers | {"acme/base": []}, worker_id="worker-1")
    console = open_console(ampgw)
    page = console.page
    expect_all(console, "ok")

    sim.control("POST", "/workers/worker-2/kill")
    expect(console.node("acme/eth")).to_contain_text(re.compile("worker dead.*root cause"))
    expect_all(console, "held up", readers)
    expect(console.health("acme/base")).to_have_text("ok")
    expect(page.locator(".causes")).to_contain_text("acme/eth@1.0.0 on eu holds up 3 datasets")
    expect(page).to_have_title(re.compile("1 in trouble"))
    assert (
        console.node("acme/eth").bounding_box()["y"] < console.node("acme/base").bounding_box()["y"]
    )

    console.node("acme/dashboard").click()
    page.get_by_role("button", name="Diagnose").click()
    expect(page.locator(".diagnosis")).to_contain_text("worker-2")
    page.locator(".diagnosis").get_by_role("button", name="Copy").first.click()
    command = wait_until(console.clipboard)
    page.locator("p", has_text="Root cause").get_by_role("link").first.click()
    expect(console.section("Job")).to_contain_text("worker-2 dead")

    ampgw.run(command.removeprefix("ampgw "))
    expect(console.section("Job")).to_contain_text("worker-1 live")
    expect(console.section("Job").locator("tbody tr").first).to_contain_text("RUNNINGworker-1")
    console.go("graph")
    expect_all(console, "ok")
    expect(page.locator(".causes")).to_have_count(0)


def test_an_older_version_can_be_the_root_cause(ampgw, sim, open_console):
    jobs = deploy(sim, DIAMOND)
    sim.register("acme/eth@2.0.0", manifest("acme/eth@2.0.0"))
    sim.deploy("acme/eth@2.0.0")
    console = open_console(ampgw)
    expect_all(console, "ok")
    ampgw.run(f"jobs stop {jobs['acme/eth']}")
    expect(console.health("acme/eth")).to_have_text("1.0.0: stopped")
    expect(console.health("acme/dashboard")).to_have_text("held up")

    ampgw.run("datasets delete-version acme/eth@1.0.0 --force --yes")
    expect_all(console, "dependency deleted", ["acme/gas", "acme/dashboard"])
    ampgw.run("datasets delete acme/dashboard --force --yes")
    expect(console.node("acme/dashboard")).to_have_count(0)


def test_a_lost_controller_turns_only_its_own_datasets_old(
    start_sim, start_gateway, ampgw_at, open_console
):
    eu, us = start_sim(), start_sim()
    deploy(eu, DIAMOND)
    deploy(us, DIAMOND)
    console = open_console(ampgw_at(start_gateway(controllers={"eu": eu, "us": us}).address))
    expect(console.node("acme/eth")).to_contain_text("#1,000")
    expect_all(console, "ok")
    eu.fault(drop=True)
    expect(console.page.locator(".notice")).to_contain_text(
        re.compile("Controller eu is lost.*old")
    )
    expect_all(console, "was ok")
    expect_all(console, "ok", controller="us")
    expect(console.node("acme/eth")).to_contain_text(re.compile(r"#1,000.*\ds ago"))
    eu.clear_faults()
    expect_all(console, "ok")
    expect(console.page.locator(".notice")).to_have_count(0)


def test_it_outlasts_a_gateway_that_ends_or_freezes(ampgw, gateway, sim, open_console):
    jobs = deploy(sim, DIAMOND | {"acme/base": []})
    console = open_console(ampgw)
    notice = console.page.locator(".notice")
    expect_all(console, "ok")

    gateway.kill()
    expect(notice).to_contain_text("The gateway is lost")
    expect_all(console, "was ok")
    sim.request("DELETE", "/datasets/acme/base")
    sim.control("POST", f"/jobs/{jobs['acme/dashboard']}/transition", status="FATAL")
    gateway.start()
    expect(console.health("acme/dashboard")).to_have_text("failed")
    expect(console.node("acme/base")).to_have_count(0)
    expect(notice).to_have_count(0)

    gateway.process.send_signal(signal.SIGSTOP)
    try:
        expect(notice).to_contain_text("The gateway is lost")
        expect(console.health("acme/eth")).to_have_text("was ok")
    finally:
        gateway.process.send_signal(signal.SIGCONT)
    expect(console.health("acme/eth")).to_have_text("ok")

    console.running.process.kill()
    expect(notice).to_contain_text("ampgw ui does not answer")
    expect(console.health("acme/eth")).to_have_text("was ok")


def test_tabs_share_two_streams_and_only_read(start_server, sim, ampgw_at, open_console):
    deploy(sim, DIAMOND)
    gateway = start_server(OperatedGateway, controller("eu", sim))
    console = open_console(ampgw_at(gateway.address))
    expect_all(console, "ok")
    # More than the six connections that a browser opens to one server.
    for _ in range(8):
        tab = console.new_tab(f"{console.origin}/#/dataset?on=eu&name=acme/gas")
        expect(tab.locator("pre")).to_contain_text("SELECT")
    assert gateway.metric("ampgw_streams") == 2
    assert gateway.metric('ampgw_calls_total{code="OK",method="DescribeDataset"}') == 1
    called = set(
        re.findall(r'^ampgw_calls_total{.*method="(\w+)"', gateway.metrics(), re.MULTILINE)
    )
    assert "ListDatasetHealth" in called
    assert all(method.startswith(("List", "Describe", "WhoAmI")) for method in called), called


def test_it_follows_the_gateways_configuration_and_tells_a_refusal_from_an_outage(
    start_server, start_sim, ampgw_at, open_console
):
    eu, us = start_sim(), start_sim()
    deploy(eu, DIAMOND)
    deploy(us, DIAMOND)
    gateway = start_server(OperatedGateway, controller("eu", eu), env={"WORD": "word"})
    console = open_console(ampgw_at(gateway.address))
    notice = console.page.locator(".notice")
    expect_all(console, "ok")
    assert gateway.reload(controller("us", us))
    expect_all(console, "ok", controller="us")
    expect(console.page.locator(".node")).to_have_count(4)

    us.fault(route="/revisions", status=500, body={"error_code": "BROKEN", "error_message": "no"})
    console.page.get_by_role("button", name="Check now").click()
    expect(notice).to_contain_text("The health of us cannot be checked")
    expect_all(console, "was ok", controller="us")
    us.clear_faults()
    expect_all(console, "ok", controller="us")

    assert gateway.reload(controller("us", us) + caller("other", "reader", 'token_env = "WORD"'))
    expect(notice).to_contain_text("The gateway refuses your credential")


def test_a_reader_that_stands_still_is_behind_and_then_wedged(ampgw, sim, open_console):
    jobs = deploy(sim, {"acme/eth": [], "acme/gas": ["acme/eth"]})
    console = open_console(ampgw)
    expect_all(console, "ok", ["acme/eth", "acme/gas"])
    sim.set(manual=True)
    blocks = itertools.count(1001)

    def shows(text):
        sim.control("PUT", f"/jobs/{jobs['acme/eth']}/tables/*", ranges=[[0, next(blocks)]])
        return re.search(text, console.node("acme/gas").inner_text())

    wait_until(lambda: shows(r"\d+ blocks behind"))
    wait_until(lambda: shows("wedged"), timeout=90)


def test_a_rollout_that_cannot_go_on_says_so_and_keeps_its_cause_in_sight(ampgw, sim, open_console):
    deploy(sim, DIAMOND)
    console = open_console(ampgw)
    page = console.page
    expect_all(console, "ok")
    sim.set(blocks_per_second=0)

    def roll_out(name, source):
        body = dict(zip(("namespace", "name"), name.split("/")))
        sim.request("POST", "/datasets", body | {"manifest": manifest(f"new {name}", [source])})
        digest = ampgw.json(f"datasets get {name}@dev")["dataset"]["manifest_hash"]
        return f"{name}@{digest}", sim.deploy(f"{name}@{digest}")

    gas, gas_job = roll_out("acme/gas", "acme/eth@1.0.0")
    wait_until(lambda: sim.jobs()[0]["status"] == "RUNNING")
    _, top_job = roll_out("acme/dashboard", gas)
    ampgw.run(f"jobs stop {gas_job}")
    page.get_by_role("link", name="2 rollouts cannot go on").click()
    expect(console.section("Rollouts in progress")).to_contain_text(f"jobs restart eu/{gas_job}")
    bars = page.locator(".rollout").first.locator("progress")
    assert bars.evaluate_all("(all) => all.map((bar) => bar.value)") == [0, 1]

    ampgw.run(f"jobs stop {top_job}")
    expect(console.section("Stopped, with no version").locator(".rollout")).to_have_count(2)
    expect(console.section("Rollouts in progress")).to_contain_text("None is known")
