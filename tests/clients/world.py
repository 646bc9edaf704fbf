"""A controller, two replicas and the relays between them, with every client on all four streams."""

import contextlib

from harness import Sim
from harness.operated import OperatedGateway, controller
from harness.relay import Relay
from running import CANCELLED, OK

WATCH = '[watch]\nheartbeat_interval = "300ms"\ndeletion_grace = "200ms"\nresume_grace = "3s"\n'


def manifest(*columns, start_block=0):
    """A raw manifest whose table `blocks` has these columns."""

    def table(*names):
        fields = [{"name": name, "type": "UInt64", "nullable": False} for name in names]
        return {"network": "mainnet", "schema": {"arrow": {"fields": fields}}}

    others = dict.fromkeys(["logs", "transactions"], table("block_num"))
    raw = {"kind": "evm-rpc", "network": "mainnet", "start_block": start_block}
    return raw | {"tables": {"blocks": table(*columns), **others}}


def events(found):
    return [(int(event["id"]), event["statusText"]) for event in found]


def job_events(run):
    return events(run.all("events"))


def fleet_events(run):
    return events(event for change in run.all("changes") for event in change.get("events", []))


def caught_up(run):
    return any(state.get("caughtUp") for state in run.all("controllers"))


def in_outage(run):
    last = (run.messages or [{}])[-1]
    return any("outage" in each for each in [last, *last.get("controllers", [])])


def catalog(run):
    """What the reader was told of each dataset, in order. Datasets have no order among them."""
    told = {}
    for change in run.all("changes"):
        lines = told.setdefault(change["dataset"]["name"], [])
        for event in change.get("events", []):
            words = [event["kind"].removeprefix("DATASET_EVENT_KIND_"), event["version"]]
            for each in event.get("schemaDiff", {}).get("changes", []):
                words += [each["kind"].removeprefix("SCHEMA_CHANGE_KIND_"), each["column"]]
            words += ["breaking"] if event.get("schemaDiff", {}).get("breaking") else []
            lines.append(" ".join(words))
        if not change.get("events"):
            lines.append(f"snapshot {change['dataset']['latest']}")
        if change.get("deleted"):
            lines.append("deleted")
    return told


class World(contextlib.ExitStack):
    """clients -> `front` -> `first` or `second` -> `back` -> `sim`. Job 1 syncs, and 2 is idle."""

    def __init__(self, start_server, clients, config=""):
        super().__init__()
        self._clients = clients
        self.sim = start_server(Sim)
        self.sim.set(manual=True)
        self.back = self.enter_context(Relay(self.sim.address))
        config = controller("eu", f"http://{self.back.address}") + WATCH + config
        self.first, self.second = (start_server(OperatedGateway, config) for _ in range(2))
        self.front = self.enter_context(Relay(self.first.address))
        self.deploy_eth()
        self.sim.control("POST", "/jobs", count=1, status="RUNNING")
        self.sim.register("acme/same@1.0.0", manifest("block_num", start_block=1))
        self.sim.register("acme/gone@1.0.0", manifest("block_num", start_block=2))

    def deploy_eth(self):
        self.sim.register("acme/eth@1.0.0", manifest("block_num", "gas"))
        self.sim.deploy(end_block="100")

    def log(self):
        """Job 1's events, as Amp has them."""
        return [
            (e["id"], e["event_type"]) for e in self.sim.request("GET", "/jobs/1/events")["events"]
        ]

    def move(self, *statuses):
        for status in statuses:
            self.sim.control("POST", "/jobs/1/transition", status=status)

    def watch(self, sync_target=None, **options):
        """Starts the streams, and returns once each has given something that must not come again."""

        def start(method, request):
            return self._clients.start(self.front, "watch", method, request, **options)

        self.job = start("WatchJob", {"job": {"id": 1}})
        self.jobs = start("WatchJobs", {})
        target = sync_target or {"dataset": "acme/eth@latest"}
        self.sync = start("WatchSync", target | {"untilBlock": 100})
        self.datasets = start("WatchDatasets", {})
        self.runs = [*self.job, *self.jobs, *self.sync, *self.datasets]
        self.sync.expect(lambda run: any("job" in message for message in run.messages))
        self.jobs.expect(caught_up)
        self.datasets.expect(caught_up)
        self.move("RUNNING")
        self.wait_for_events()

    def wait_for_events(self):
        last = self.log()[-1]
        self.job.expect(lambda run: last in job_events(run))
        self.sync.expect(lambda run: last in job_events(run))
        self.jobs.expect(lambda run: last in fleet_events(run))

    def change_everything(self):
        """What happens while the clients cannot hear of it. `latest` moves away from the job."""
        self.move("ERROR", "SCHEDULED", "RUNNING")
        self.sim.register("acme/eth@2.0.0", manifest("block_num"))
        self.sim.register("acme/new@1.0.0", manifest("block_num", start_block=3))
        self.sim.request("DELETE", "/datasets/acme/gone")

    def finish(self):
        """Completes the job. Each client must have had exactly what happened, once and in order."""
        self.wait_for_events()
        self.sim.control("PUT", "/jobs/1/tables/*", ranges=[[0, 100]])
        self.sync.each_ends(OK)
        self.sync.each_gives(job_events, self.log()[1:])
        self.sync.each_gives(lambda run: run.messages[-1].get("reached"), True)

        self.move("COMPLETED")
        log = self.log()
        assert len(log) == 6
        self.job.each_ends(OK)
        self.job.each_gives(job_events, log)
        self.job.each_gives(lambda run: run.messages[-1]["job"]["statusText"], "COMPLETED")

        self.jobs.expect(lambda run: log[-1] in fleet_events(run))
        self.jobs.cancel()
        self.jobs.each_ends(CANCELLED)
        self.jobs.each_gives(fleet_events, log[1:])
        self.jobs.each_gives(lambda run: [c["job"]["id"] for c in run.all("changes")].count("2"), 1)

        for group in (self.job, self.sync, self.jobs):
            group.each_gives(has_own_tokens, True)
        self.finish_catalog(
            eth=["VERSION_ADDED 2.0.0", "LATEST_MOVED 2.0.0 COLUMN_REMOVED gas breaking"],
            same=[],
            gone=["VERSION_REMOVED 1.0.0", "deleted"],
            new=["VERSION_ADDED 1.0.0", "LATEST_MOVED 1.0.0"],
        )

    def finish_catalog(self, **changes):
        expected = {
            name: lines if name == "new" else ["snapshot 1.0.0", *lines]
            for name, lines in changes.items()
        }
        self.datasets.expect(
            lambda run: all(len(catalog(run).get(n, [])) >= len(expected[n]) for n in expected)
        )
        self.datasets.cancel()
        self.datasets.each_ends(CANCELLED)
        self.datasets.each_gives(catalog, expected)


def has_own_tokens(run):
    """Whether the iterator's token was always that of the latest response that had one."""
    token = ""
    for line in run.lines:
        token = line["message"].get("resumeToken", token)
        if line.get("token", "") != token:
            return False
    return bool(token)
