"""`ampgw repair --watch`, and an apply that has nothing new to say."""

import json

from harness import RAW_MANIFEST, SOURCE_DIR, wait_until


def test_a_job_that_keeps_failing_is_left_to_a_person_and_the_watch_goes_on(ampgw, sim):
    sim.control("POST", "/failures", status="FATAL", error={"message": "no \x1b[31mdisk"})
    ampgw.run("datasets register acme/eth@1.0.0", RAW_MANIFEST)
    ampgw.run("datasets deploy acme/eth@1.0.0")
    repair = ampgw.start(
        "repair --watch --yes --json --interval 20ms --backoff 50ms --max-restarts 3"
    )
    repair.out.expect("gave_up")

    sim.set(database_down=True)
    repair.err.expect("warning")
    sim.set(database_down=False)
    sim.control("DELETE", "/failures")
    ampgw_runs = lambda line: ampgw.start(line).wait() == 0
    wait_until(lambda: ampgw_runs("jobs restart 1"))
    wait_until(lambda: ampgw_runs("status --check"))
    sim.control("POST", "/workers/worker-1/kill")
    repair.out.expect("Start a worker")

    outcomes = [line["outcome"] for line in repair.out.objects() if line["outcome"] != "left"]
    assert outcomes == ["restarted"] * 3 + ["gave_up"]
    assert "\x1b" not in repair.out.text


def test_an_apply_tells_of_a_failure_and_then_that_it_still_waits(ampgw, sim):
    sim.control("POST", "/failures", dataset="acme/eth", at_block=5, error={"message": "no route"})
    apply = ampgw.start("apply --yes --project", SOURCE_DIR / "examples/project")
    apply.out.expect("acme/eth: job eu/1 is ERROR")
    wait_until(lambda: "s: acme/eth: waiting" in apply.out.text, lambda: apply.out.text, timeout=60)
    assert apply.out.text.count("no route") == 1


def test_a_watch_finishes_a_restart_that_an_outage_cut(ampgw, sim):
    ampgw.run("datasets register acme/eth@1.0.0", RAW_MANIFEST)
    ampgw.run("datasets deploy acme/eth@1.0.0")
    ampgw.run("sync wait acme/eth --until-block 1")
    sim.control("POST", "/workers/worker-2/start")
    sim.control("POST", "/workers/worker-1/kill")
    digest = json.loads(ampgw.text("datasets get acme/eth --json"))["dataset"]["manifest_hash"]
    route = f"/datasets/acme/eth/versions/{digest}/deploy"
    sim.control("POST", "/faults", method="POST", route=route, status=503)
    repair = ampgw.start("repair --watch --yes --interval 20ms --backoff 50ms --dead-for 1s")
    repair.out.expect("may be left stopped")
    sim.control("DELETE", "/faults")
    repair.out.expect("restarted job eu/")


def test_stopping_a_fatal_job_says_that_it_does_not_hold_off_a_repair(ampgw, sim):
    job = sim.control("POST", "/jobs", count=1, status="FATAL")["first_id"]
    assert "stays FATAL" in ampgw.run(f"jobs stop {job}").err.text
