"""Every client, on every stream, gives exactly what happened, whatever breaks in between."""

import contextlib
import signal

import pytest
from harness import wait_until
from running import CANCELLED, OK, PATIENCE, error
from tokens import ISSUER
from world import World, fleet_events, in_outage, job_events, manifest


@pytest.fixture
def start_world(start_server, clients):
    with contextlib.ExitStack() as running:
        yield lambda config="": running.enter_context(World(start_server, clients, config))


@pytest.fixture
def world(start_world):
    return start_world()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "drained"])
def test_a_replica_stops_in_mid_stream(world, how):
    world.watch()
    world.front.redirect(None)
    world.first.stop(how)
    world.change_everything()
    world.front.redirect(world.second.address)
    world.finish()


def test_a_connection_falls_silent(world):
    world.watch(silence_timeout_ms=2000)
    world.front.redirect(None)
    world.front.silence()
    world.change_everything()
    world.front.redirect(world.second.address)
    world.finish()


def test_a_token_expires_and_its_file_has_a_new_one(start_world, sign):
    world = start_world(ISSUER)
    world.watch(token_file=sign(3600))
    # The streams move to the second replica with a token that is about to expire. It is written
    # before the cut, since a client reads its token before it dials.
    sign(4)
    world.front.redirect(None)
    world.front.cut()
    world.change_everything()
    world.front.redirect(world.second.address)
    world.second.wait_for("ampgw_streams", len(world.runs))
    sign(3600)

    def expired():
        series = 'ampgw_calls_total{{code="UNAVAILABLE",method="Watch{}"}}'.format
        return sum(world.second.metric(series(m)) for m in ("Job", "Jobs", "Sync", "Datasets"))

    wait_until(lambda: expired() >= len(world.runs), "every stream to expire", PATIENCE)
    world.finish()


def retries(run):
    return [line["retry"] for line in run.lines_with("retry")]


@pytest.mark.parametrize("source", ["token_file", "token_provider_file"])
def test_a_token_that_is_renewed_late_is_waited_for(start_world, sign, source):
    world = start_world(ISSUER)
    world.watch(log_retries=True, **{source: sign(3600)})
    sign(-3600)
    world.front.cut()
    for run in world.runs:
        run.expect(lambda run: retries(run).count("TOKEN_EXPIRED") >= 2)
    world.change_everything()
    sign(3600)
    world.finish()


def test_an_expired_token_that_is_not_replaced_ends_the_watch(start_world, clients, sign):
    world = start_world(ISSUER)
    options = {"token_file": sign(3600), "token_renewal_timeout_ms": 500}
    watches = clients.start(world.front, "watch", "WatchJob", {"job": {"id": 1}}, **options)
    watches.expect(job_events)
    sign(-3600)
    world.front.cut()
    watches.each_ends(error("UNAUTHENTICATED", "TOKEN_EXPIRED"))
    watches.each_gives(job_events, world.log())


def test_a_token_that_never_worked_ends_the_watch_at_once(start_world, clients, sign, tmp_path):
    world = start_world(ISSUER)
    (tmp_path / "wrong").write_text("wrong")
    options = {"token_file": str(tmp_path / "wrong"), "log_retries": True}
    watches = clients.start(world.front, "watch", "WatchJob", {"job": {"id": 1}}, **options)
    watches.each_gives(lambda run: run.end()["code"], "UNAUTHENTICATED")
    watches.each_gives(retries, [])


def test_a_controller_has_an_outage(world):
    world.watch()
    world.back.redirect(None)
    world.back.cut()
    for run in world.runs:
        run.expect(in_outage)
    world.change_everything()
    world.back.redirect(world.sim.address)
    world.finish()


def test_a_controller_is_rebuilt(world):
    world.watch(sync_target={"syncJob": {"id": 1}})
    world.move("ERROR", "SCHEDULED", "RUNNING")
    world.wait_for_events()
    old_log = world.log()
    world.front.redirect(None)
    world.first.stop(signal.SIGKILL)
    world.sim.control("POST", "/reset")
    world.deploy_eth()
    world.sim.register("acme/same@1.0.0", manifest("block_num", "fee", start_block=1))
    world.move("RUNNING")
    world.front.redirect(world.second.address)

    # Job 1 is another job now, and its events have ids that the clients have seen before.
    for group, log in ((world.job, old_log), (world.sync, old_log[1:])):
        group.each_ends(error("OUT_OF_RANGE", "RESUME_TOKEN_MISMATCH", "eu"))
        group.each_gives(job_events, log)
    expected = old_log[1:] + world.log()
    world.jobs.expect(lambda run: len(fleet_events(run)) >= len(expected))
    world.jobs.cancel()
    world.jobs.each_ends(CANCELLED)
    world.jobs.each_gives(fleet_events, expected)
    world.jobs.each_gives(lambda run: sum("reset" in s for s in run.all("controllers")), 1)
    world.finish_catalog(
        eth=[],
        # The old manifest is gone, so the difference is unknown, which counts as breaking.
        same=["VERSION_MOVED 1.0.0 breaking", "LATEST_MOVED 1.0.0 breaking"],
        gone=["VERSION_REMOVED 1.0.0", "deleted"],
    )


def test_a_new_process_goes_on_from_the_saved_token(world, clients):
    before = clients.start(world.first, "watch", "WatchJob", {"job": {"id": 1}})
    before.expect(job_events)
    before.cancel()
    before.each_ends(CANCELLED)
    saved = {run.client: run.lines[-1]["token"] for run in before}
    world.move("RUNNING", "COMPLETED")
    after = clients.start(
        world.second,
        "watch",
        "WatchJob",
        lambda name: {"job": {"id": 1}, "resumeToken": saved[name]},
    )
    after.each_ends(OK)
    after.each_gives(job_events, world.log()[1:])


def test_a_sync_token_from_after_a_reconnection_fits_the_first_request(world, clients):
    request = {"dataset": "acme/eth@latest", "untilBlock": 100}
    before = clients.start(world.front, "watch", "WatchSync", request)
    before.expect(lambda run: any("job" in message for message in run.messages))
    world.first.stop(signal.SIGKILL)
    world.move("RUNNING")
    world.front.redirect(world.second.address)
    before.expect(job_events)
    before.cancel()
    before.each_ends(CANCELLED)
    saved = {run.client: {"resumeToken": run.lines[-1]["token"]} for run in before}
    world.sim.register("acme/eth@2.0.0", manifest("block_num"))
    world.sim.control("PUT", "/jobs/1/tables/*", ranges=[[0, 100]])
    after = clients.start(world.second, "watch", "WatchSync", lambda name: request | saved[name])
    after.each_ends(OK)
    after.each_gives(job_events, [])


def test_cancelling_ends_a_watch_that_cannot_reconnect(world, clients):
    watches = clients.start(world.first, "watch", "WatchJob", {"job": {"id": 1}})
    watches.expect(job_events)
    world.first.stop(signal.SIGKILL)
    watches.cancel()
    watches.each_ends(CANCELLED)


def test_a_missing_job_ends_the_watch(world, clients):
    watches = clients.start(world.first, "watch", "WatchJob", {"job": {"id": 404}})
    watches.each_ends(error("NOT_FOUND", "JOB_NOT_FOUND", "eu"))
