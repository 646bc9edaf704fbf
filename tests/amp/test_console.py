"""The console shows a real Amp's rollout, a dead worker, its repair and an outage."""

import re

from harness import wait_until
from harness.browser import expect
from rig import PATIENCE
from rig.project import ETH, labelled


def test_a_rollout_a_dead_worker_and_an_outage(amp, ampgw, project, open_console):
    console = open_console(ampgw)
    page = console.page
    eth, gas = (console.health(f"acme/{name}", "staging") for name in ("eth", "gas"))

    def expect_well():
        # March reports no lag, so there only growth shows that a dataset is well.
        def is_well():
            amp.chain.call("anvil_mine", "0x1")
            return eth.all_inner_texts() == gas.all_inner_texts() == ["ok"]

        wait_until(is_well, page.locator("body").inner_text, PATIENCE)

    expect(page.locator("main")).to_contain_text("No datasets yet")
    project.write(ETH + 'deploy = { worker_id = "worker-1" }', labelled("old"))
    project.apply()
    expect_well()
    expect(console.node("acme/gas", "staging")).to_contain_text(f"#{amp.chain.head():,}")

    project.write(ETH + 'deploy = { worker_id = "worker-1" }', labelled("new", version="1.1.0"))
    project.apply("--no-publish")
    console.go("rollouts")
    expect(page.locator(".rollout")).to_contain_text("It has reached what readers get")
    project.apply()
    expect(page.locator(".rollout")).to_contain_text("1.0.0")
    console.go("dataset?on=staging&name=acme/gas")
    expect(page.locator("h1")).to_have_text("acme/gas@1.1.0")
    expect(console.section("Tables")).to_contain_text(re.compile(r"iB in \d+ file.*'new' AS label"))
    expect(console.section("Job")).to_contain_text("SCHEDULED")

    console.go("graph")
    amp.workers["worker-1"].kill()
    expect(eth).to_have_text("worker dead")
    for _ in range(2):
        if page.locator(".causes code").count():
            command = page.locator(".causes code").first.inner_text()
            ampgw.run(command.removeprefix("ampgw "))
            expect(page.get_by_text(command)).to_have_count(0)
    expect_well()

    amp.controller.kill()
    expect(page.locator(".notice")).to_contain_text("Controller staging is lost")
    expect(eth).to_have_text("was ok")
    amp.controller.start()
    expect_well()
