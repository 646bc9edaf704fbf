"""Who can read the console, what a team sees in it, and that Amp's text stays text."""

import json
import signal

import pytest
from harness import wait_until
from harness.admin_api import exchange
from harness.browser import expect
from harness.datasets import DIAMOND, deploy, manifest
from harness.operated import OperatedGateway, caller, controller
from harness.tools import NoWorkers, serve_http

HOSTILE = '"><img src=x onerror=alert(1)><script>alert(2)</script>'


def test_a_team_sees_only_its_own_and_is_not_told_who_holds_it_up(
    start_server, sim, ampgw_at, open_console
):
    team = 'token_env = "PAYMENTS"\nnamespaces = { payments = "reader" }'
    config = controller("eu", sim) + caller("payments", "none", team)
    gateway = start_server(OperatedGateway, config, env={"PAYMENTS": "word"})
    graph = {"hidden/eth": [], "hidden/other": ["hidden/eth"], "payments/gas": ["hidden/eth"]}
    jobs = deploy(sim, graph | {"payments/eth": []})
    ampgw = ampgw_at(gateway.address)
    ampgw.run("ui", status=8)

    console = open_console(ampgw, AMPGW_TOKEN="word")
    page = console.page
    expect(page.locator(".top")).to_contain_text("payments at")
    expect(page.locator(".node .name")).to_have_text(["payments/eth", "payments/gas"])
    expect(console.health("payments/gas")).to_have_text("ok")
    sim.control("POST", f"/jobs/{jobs['hidden/eth']}/transition", status="FATAL")
    page.get_by_role("button", name="Check now").click()
    expect(console.health("payments/gas")).to_have_text("held up")
    expect(page.locator(".causes")).to_contain_text("a dataset that you may not read")

    console.go("fleet")
    expect(console.section("Workers")).to_contain_text("Not known")
    expect(page.get_by_text("Reading…")).to_have_count(0)
    records = page.evaluate("async () => (await import('/api.js')).ask('changes')")
    assert "payments/gas" in json.dumps(records)
    assert "hidden" not in json.dumps(records) + page.locator("body").inner_text()

    console.go("graph")
    assert gateway.reload(config.replace('role = "none"', 'role = "reader"'))
    expect(console.health("hidden/eth")).to_have_text("failed")
    assert gateway.reload(config)
    expect(page.locator(".node .name")).to_have_text(["payments/eth", "payments/gas"])


def test_names_sql_and_errors_stay_text(ampgw, sim, open_console):
    deploy(sim, {"constructor/__proto__": []})
    hostile = manifest("acme/gas", ["constructor/__proto__@1.0.0"], f" -- {HOSTILE}")
    hostile["tables"]["blocks"]["schema"]["arrow"]["fields"][-1]["name"] = HOSTILE
    sim.register("acme/gas@1.0.0", hostile)
    job = sim.deploy("acme/gas@1.0.0")
    console = open_console(ampgw)
    page = console.page
    expect(console.health("constructor/__proto__")).to_have_text("ok")
    error = {"code": HOSTILE, "message": f"{HOSTILE}\u202e\x1b[2J"}
    sim.control("POST", f"/jobs/{job}/transition", status="FATAL", error=error)

    expect(page.locator(".causes")).to_contain_text(f"{HOSTILE}\\u202e\\u001b[2J")
    console.node("acme/gas").click()
    expect(console.section("Tables").locator("pre")).to_contain_text(HOSTILE)
    expect(console.section("Tables").locator("code").last).to_have_text(HOSTILE)
    expect(console.section("Job").locator("tbody")).to_contain_text(HOSTILE)
    assert page.locator("body :is(img, script)").count() == 0

    # As a name, which Amp's own rules forbid and a proxy or a link could still bring.
    listed = {"workers": [{"node_id": HOSTILE, "heartbeat_at": "2026-01-01T00:00:00Z"}]}
    sim.fault(route="/workers", body=listed)
    page.get_by_role("link", name="Fleet").click()
    expect(console.section("Workers")).to_contain_text(HOSTILE)
    for view in (f"dataset?on={HOSTILE}&name={HOSTILE}", f"graph?namespace={HOSTILE}&zoom=1;x"):
        console.go(view)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("body :is(img, script)").count() == 0
    console.go("constructor")
    expect(page.locator("main")).to_have_text("There is no such view.")


def test_a_shared_address_has_no_secret_and_asks_for_one(ampgw, sim, browser, open_console):
    deploy(sim, DIAMOND)
    console = open_console(ampgw)
    console.node("acme/gas").click()
    secret = console.url.split("secret=")[1]
    console.page.go_back()
    assert secret not in console.page.url
    console.page.go_forward()
    assert not console.profile.cookies()

    with browser.new_context() as stranger:
        page = stranger.new_page()
        page.goto(console.page.url)
        expect(page.locator("h1")).to_have_text("This page needs its secret")
        page.get_by_label("Paste that address here").fill(console.url)
        expect(page.locator("h1")).to_have_text("acme/gas@1.0.0")


def test_an_old_tab_follows_a_new_run_on_its_port(ampgw, sim, open_console):
    deploy(sim, DIAMOND)
    console = open_console(ampgw)
    expect(console.health("acme/eth")).to_have_text("ok")
    console.running.process.send_signal(signal.SIGTERM)
    console.running.wait()
    again = ampgw.start("ui --json --listen", console.origin.removeprefix("http://"))
    (printed,) = wait_until(again.out.objects)
    expect(console.page.locator("h1")).to_have_text("This page needs its secret")
    console.new_tab(printed["url"])
    expect(console.health("acme/eth")).to_have_text("ok")


def test_another_site_reads_nothing_even_with_the_secret(ampgw, sim, browser, open_console):
    deploy(sim, DIAMOND)
    console = open_console(ampgw)
    secret = console.url.split("secret=")[1]
    fetch = """([url, secret]) => fetch(url, {headers: {Authorization: `Bearer ${secret}`}})
        .then((reply) => reply.status, () => "blocked")"""
    given = [f"{console.origin}/api/changes", secret]
    assert console.page.evaluate(fetch, given) == 200
    with serve_http(NoWorkers) as other, browser.new_context() as profile:
        page = profile.new_page()
        page.goto(f"http://{other}/")
        assert page.evaluate(fetch, given) == "blocked"

    address = console.origin.removeprefix("http://")
    bearer = {"Authorization": f"Bearer {secret}"}
    assert exchange(address, "GET", "/api/changes", headers=bearer)[0] == 200
    assert exchange(address, "GET", "/api/changes")[0] == 401
    assert exchange(address, "GET", "/api/changes", headers=bearer | {"Host": "a.test"})[0] == 403
    assert exchange(address, "POST", "/api/changes", headers=bearer)[0] == 501


@pytest.mark.parametrize("listen", ["0.0.0.0:0", "[::]:0", "192.0.2.1:0", "a.test:80", "8080"])
def test_it_listens_only_on_loopback(ampgw, listen):
    ran = ampgw.run("ui --listen", listen, status=2)
    assert "must be a loopback address" in ran.err.text
    assert not ran.out.text


def test_a_mistake_ends_it_with_the_cause(ampgw, gateway):
    assert "in use" in ampgw.run("ui --listen", gateway.address, status=1).err.text
    assert "only: eu" in ampgw.run("ui --controller us", status=7).err.text
    gateway.stop()
    ampgw.run("ui", status=5)
