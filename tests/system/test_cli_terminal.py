"""`ampgw` on a pseudo-terminal."""

import json
import re
import signal

import pytest
from harness import RAW_MANIFEST, wait_until
from harness.ampgw import COLOUR, screen

DEPLOY = "datasets deploy acme/eth@1.0.0 --end-block 1000 --wait"


@pytest.fixture(autouse=True)
def registered(sim):
    sim.register()


def test_bars_move_in_place_with_rate_and_time_left(ampgw, sim):
    sim.set(blocks_per_second=50)
    deploy = ampgw.start(DEPLOY, columns=100)
    deploy.out.expect("blocks/s")
    deploy.out.expect("s left")
    sim.set(blocks_per_second=100000)
    assert deploy.wait() == 0
    assert "░" in deploy.out.text and COLOUR.search(deploy.out.text)
    lines = screen(deploy.out)
    assert [line.split()[0] for line in lines if "%" in line] == ["blocks", "logs", "transactions"]
    assert re.fullmatch(r"transactions  █+  100%  block 1,000", lines[-2])
    assert lines[-1] == "Job eu/1 completed."


def test_a_narrow_terminal_without_colour(ampgw):
    done = ampgw.run(DEPLOY, columns=30, NO_COLOR="1")
    assert not COLOUR.search(done.out.text)
    bars = re.findall(r"[a-z]+ +[█░][^\r]*", done.out.text)
    assert len(bars) >= 3
    assert max(map(len, bars)) < 30


def test_a_dumb_terminal_gets_plain_lines(ampgw):
    done = ampgw.run(DEPLOY, columns=80, TERM="dumb")
    assert "\x1b" not in done.out.text
    assert "logs: block 1,000, 100%" in done.out.text


def test_ctrl_c_ends_the_wait_and_not_the_job(ampgw, sim):
    sim.set(blocks_per_second=10)
    deploy = ampgw.start(DEPLOY, columns=80)
    deploy.out.expect("░")
    deploy.type("\x03")
    assert deploy.wait() == -signal.SIGINT
    assert ampgw.json("jobs get 1")["job"]["status_text"] == "RUNNING"


@pytest.mark.parametrize("answer,status,left", [("n", 1, 1), ("y", 0, 0)])
def test_a_delete_asks_first(ampgw, answer, status, left):
    delete = ampgw.start("datasets delete acme/eth", columns=80)
    delete.out.expect("Delete every version of acme/eth? [y/N]")
    delete.type(answer + "\n")
    assert delete.wait() == status
    assert len(ampgw.json("datasets list")["datasets"]) == left


@pytest.mark.parametrize("command", ["datasets delete acme/eth", "retire acme/eth@0.9.0"])
def test_what_was_typed_before_a_question_does_not_answer_it(ampgw, gateway, sim, command):
    sim.register("acme/eth@0.9.0", json.loads(RAW_MANIFEST.read_text()) | {"start_block": 5})
    # The question needs the gateway's preview, so it cannot come before the early line.
    gateway.process.send_signal(signal.SIGSTOP)
    try:
        asking = ampgw.start(command, columns=80)
        asking.type("y\n")
        asking.out.expect("y\r\n")
    finally:
        gateway.process.send_signal(signal.SIGCONT)
    asking.out.expect("[y/N]")
    asking.type("n\n")
    assert asking.wait() == 1
    assert "nothing was changed" in asking.out.text
    assert len(ampgw.json("datasets versions acme/eth")["versions"]) == 2


def test_status_stays_live_on_one_screen(ampgw):
    status = ampgw.start("status --watch --interval 50ms --max-age 1ms", columns=100)
    status.out.expect("DATASET")
    ampgw.run(DEPLOY)
    wait_until(lambda: any("COMPLETED  1,000" in line for line in screen(status.out)))
    status.type("\x03")
    assert status.wait() == -signal.SIGINT
    assert sum("CONTROLLER" in line for line in screen(status.out)) == 1
