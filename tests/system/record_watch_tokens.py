"""The part of record_release.py that takes each form of WatchJobs's and WatchSync's tokens.

A scenario takes tokens from live simulators, lets more happen, and says what each token must then
be sent. Tokens hold the times of jobs, so the record also has the replies to test them against.
"""

import tempfile

from harness import Gateway, Sim
from harness.frozen_amp import frozen_fleet
from harness.released import SENT_BY, TABLE

DATASET = "acme/eth@1.0.0"
RAW = {
    "kind": "evm-rpc",
    "network": "mainnet",
    "tables": dict.fromkeys(["blocks", "logs", "transactions"], TABLE),
}


class Scenario:
    """Simulators whose jobs move only when told, and the tokens of one RPC."""

    def __init__(self, start, rpc, *controllers):
        self._start, self._rpc = start, rpc
        self.sims = {name: start(Sim) for name in controllers}
        self.eu = self.sims["eu"]
        for sim in self.sims.values():
            sim.set(manual=True)
        self._registered, self._hashes, self._forms = {}, {}, {}

    def register(self, dataset, start_block=0):
        """Registers on `eu`, and returns `namespace/name@hash`."""
        self._registered[dataset] = RAW | {"start_block": start_block}
        reply = self.eu.register(dataset, self._registered[dataset])
        self._hashes[dataset] = f"{dataset.split('@')[0]}@{reply['manifest_hash']}"
        return self._hashes[dataset]

    def move(self, job, *statuses, controller="eu"):
        """Returns the ids of the new events."""
        sim, path = self.sims[controller], f"/jobs/{job}/transition"
        return [sim.control("POST", path, status=each)["last_event_id"] for each in statuses]

    def gateway(self, *args):
        return self._start(Gateway, *args, controllers=self.sims)

    def take(self, form, request, when, gateway=None, token=""):
        """Keeps the token of the first response that `when` accepts, and returns the response."""
        stream = (gateway or self.gateway()).call(self._rpc, **request, resume_token=token)
        response = next(filter(when, stream))
        stream.cancel()
        # The test leaves `since` out, so that only the token can bring the events.
        resumed = {key: value for key, value in request.items() if key != "since"}
        self._forms[form] = {"request": resumed, "token": response.resume_token}
        return response

    def record(self, name, expected, job_ids=None, timeout=20):
        """`expected` has what each form is sent. With `job_ids`, other jobs count as deleted."""
        states = {controller: self._state(sim, job_ids) for controller, sim in self.sims.items()}
        sent = SENT_BY[self._rpc]
        with frozen_fleet(lambda: self._start(Sim), states) as controllers:
            gateway = self._start(Gateway, controllers=controllers)
            for form, taken in self._forms.items():
                taken["sent"] = sent(gateway, taken["request"], taken["token"], timeout)
                assert taken["sent"] == expected[form], f"{form}: {taken['sent']}"
            gateway.stop()
        return {"name": name, "rpc": self._rpc, "controllers": states, "forms": self._forms}

    def _state(self, sim, job_ids):
        sim.clear_faults()
        ids = job_ids or [job["id"] for job in sim.request("GET", "/jobs?status=all")["jobs"]]
        routes = [f"/jobs/{job}{part}" for job in sorted(ids) for part in ("", "/events")]
        if self._registered:
            routes += ["/revisions", *(f"/jobs/{job}/progress" for job in ids)]
            for dataset in [*self._hashes, *self._hashes.values()]:
                routes.append(f"/datasets/{dataset.replace('@', '/versions/')}/jobs")
        replies = {route: sim.request("GET", route) for route in routes}
        for job in ids:
            for event in replies[f"/jobs/{job}/events"]["events"]:
                if event["event_type"] == "ERROR":
                    detail = f"/jobs/{job}/events/{event['id']}"
                    replies[detail] = sim.request("GET", detail)
        replies["/jobs"] = {"jobs": [replies[f"/jobs/{job}"] for job in sorted(ids, reverse=True)]}
        return {"registered": self._registered, "replies": replies}


def caught_up(response):
    return all(state.caught_up for state in response.controllers)


def has_outage(response):
    return any(state.HasField("outage") for state in response.controllers)


def has_progress(response):
    return response.HasField("progress")


def add_jobs(sim, count, status="RUNNING"):
    sim.control("POST", "/jobs", count=count, status=status)


def fleet_of_two(start):
    scenario = Scenario(start, "WatchJobs", "eu", "us")
    eu, us = scenario.sims.values()
    add_jobs(eu, 3)
    add_jobs(us, 1)
    everywhere = {"eu/1": [], "eu/2": [], "eu/3": [], "us/1": []}
    for sim in (eu, us):
        sim.fault(status=503)
    scenario.take("Amp not reached, no place", {}, has_outage)
    scenario.take("Amp not reached, since", {"since": {"seconds": 1}}, has_outage)
    eu.clear_faults()
    scenario.take("one controller not reached", {}, lambda each: each.controllers[0].caught_up)
    us.clear_faults()
    token = scenario.take("caught up", {}, caught_up).resume_token

    first = scenario.move(1, "ERROR", "SCHEDULED")
    second = scenario.move(2, "ERROR", "SCHEDULED")
    in_us = scenario.move(1, "ERROR", "SCHEDULED", controller="us")
    # A replay waits at a log that it cannot read.
    eu.fault(route="/jobs/2/events", status=503)
    us.fault(status=503)
    scenario.take("within a replay", {}, lambda each: each.changes, token=token)
    later = scenario.move(1, "RUNNING")

    def whole_log(job):
        controller, number = job.split("/")
        sim = scenario.sims[controller]
        sim.clear_faults()
        return [event["id"] for event in sim.request("GET", f"/jobs/{number}/events")["events"]]

    missed = {"eu/1": first + later, "eu/2": second, "us/1": in_us}
    expected = {
        "Amp not reached, no place": everywhere,
        "Amp not reached, since": {job: whole_log(job) for job in everywhere},
        "one controller not reached": missed | {"us/1": []},
        "caught up": missed,
        "within a replay": missed | {"eu/1": later},
    }
    return scenario.record("jobs of two controllers", expected)


def many_recent_changes(start):
    """A checkpoint names 16 jobs, and holds a digest of the others."""
    scenario = Scenario(start, "WatchJobs", "eu")
    add_jobs(scenario.eu, 18, "SCHEDULED")
    for job in range(1, 19):
        scenario.move(job, "RUNNING")
    scenario.take("with a digest", {}, caught_up)
    missed = {f"eu/{job}": scenario.move(job, "COMPLETED") for job in (1, 18)}
    return scenario.record("many recent changes", {"with a digest": missed})


def long_snapshot(start):
    scenario = Scenario(start, "WatchJobs", "eu")
    last = 6000
    add_jobs(scenario.eu, last)
    with tempfile.NamedTemporaryFile("w", buffering=1) as config:
        config.write('[watch]\nresume_grace = "100ms"\nheartbeat_interval = "100ms"\n')
        gateway = scenario.gateway("--config", config.name)
    # Once the jobs are older than the grace, a token no longer names any, and is short.
    watching = gateway.call("WatchJobs")
    scenario.take("no recent change", {}, lambda each: caught_up(each) and is_short(each), gateway)
    cut = scenario.take("within the snapshot", {}, lambda each: each.changes, gateway)
    watching.cancel()
    had = cut.changes[-1].job.id
    assert had + 1 < last
    missed = {"eu/1": scenario.move(1, "COMPLETED")}
    expected = {
        "no recent change": missed,
        "within the snapshot": missed | {f"eu/{had + 1}": [], f"eu/{last}": []},
    }
    return scenario.record("a long snapshot", expected, job_ids=[1, had, had + 1, last])


def is_short(response):
    return len(response.resume_token) < 150


def finished_sync(start):
    scenario = Scenario(start, "WatchSync", "eu")
    pinned = scenario.register(DATASET)
    by_version = {"dataset": DATASET, "until_completed": True, "wait_for_job": True}
    by_latest = by_version | {"dataset": "acme/eth"}
    scenario.eu.fault(status=503)
    scenario.take("Amp not reached", by_version, lambda each: each.HasField("outage"))
    scenario.eu.clear_faults()
    scenario.take("before the deploy", by_latest, lambda each: each.dataset)

    job = scenario.eu.deploy(DATASET, end_block="10")
    (running,) = scenario.move(job, "RUNNING")
    scenario.take("following a dataset", by_latest, has_progress)
    retried = scenario.move(job, "ERROR", "SCHEDULED", "RUNNING")
    by_job = {"sync_job": {"id": job}, "until_completed": True}
    scenario.take("following a job", by_job, has_progress)
    scenario.eu.control("PUT", f"/jobs/{job}/tables/*", ranges=[[0, 10]])
    completed = scenario.move(job, "COMPLETED")
    # `latest` moves, and the tokens stay with their hash.
    scenario.register("acme/eth@2.0.0", start_block=1)
    events = {
        "Amp not reached": [running - 1, running, *retried, *completed],
        "before the deploy": [running - 1, running, *retried, *completed],
        "following a dataset": retried + completed,
        "following a job": completed,
    }
    expected = {
        form: {"dataset": pinned, "events": ids, "end": "OK"} for form, ids in events.items()
    }
    return scenario.record("a finished sync", expected)


def shared_tables(start):
    """Two datasets have one manifest, and their jobs take the tables from each other."""
    scenario = Scenario(start, "WatchSync", "eu")
    pinned = scenario.register(DATASET)
    scenario.register("acme/twin@1.0.0")
    request = {"dataset": DATASET, "until_block": 10}
    own = scenario.eu.deploy(DATASET)
    scenario.move(own, "RUNNING")
    token = scenario.take("with two jobs", request, has_progress).resume_token
    twin = scenario.eu.deploy("acme/twin@1.0.0")
    scenario.move(twin, "RUNNING")

    def follows_twin(response):
        return response.job.id == twin and response.events

    scenario.take("with two jobs", request, follows_twin, token=token)
    missed = scenario.move(twin, "STOP_REQUESTED", "STOPPING", "STOPPED")
    missed += scenario.move(own, "ERROR", "SCHEDULED", "RUNNING")
    scenario.eu.control("PUT", f"/jobs/{own}/tables/*", ranges=[[0, 10]])
    expected = {"with two jobs": {"dataset": pinned, "events": missed, "end": "OK"}}
    return scenario.record("shared tables", expected)


def sync_in_trouble(start):
    """A new watch of this job waits: its failures are old, and its stall has only just begun."""
    scenario = Scenario(start, "WatchSync", "eu")
    pinned = scenario.register(DATASET)
    job = scenario.eu.deploy(DATASET)
    scenario.move(job, "RUNNING", "ERROR", "SCHEDULED", "RUNNING")
    scenario.eu.control("PUT", f"/jobs/{job}/tables/*", ranges=[[0, 5]])
    request = {"dataset": DATASET, "until_block": 10}
    scenario.take("after a failure", request | {"max_failures": 2}, has_progress)
    missed = scenario.move(job, "ERROR", "SCHEDULED", "RUNNING")
    # Longer than the test's deadline, so only the time in the token can end the test's watch.
    scenario.take("in a stall", request | {"stall_timeout": {"seconds": 30}}, has_progress)
    expected = {
        "after a failure": {"dataset": pinned, "events": missed, "end": "TOO_MANY_FAILURES"},
        "in a stall": {"dataset": pinned, "events": [], "end": "STALLED"},
    }
    return scenario.record("a sync in trouble", expected, timeout=60)


def watch_tokens(start):
    scenarios = [fleet_of_two, many_recent_changes, long_snapshot]
    scenarios += [finished_sync, shared_tables, sync_in_trouble]
    return [scenario(start) for scenario in scenarios]
