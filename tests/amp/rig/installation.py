"""One whole Amp: its database, controller, workers, query server and chain."""

import contextlib
import http.client
import json
import tempfile
from pathlib import Path

from harness import wait_until
from harness.admin_api import AdminApi, exchange

from .chain import Chain
from .database import Database
from .services import Listener, Worker

MARCH, APRIL, NOVEMBER = "2026-03", "2026-04", "2026-11"
# The examples' network.
NETWORK = "mainnet"
WORKERS = ["worker-1", "worker-2"]
# Seconds for one step of a scenario. An unoptimised Amp on a busy machine is slow.
PATIENCE = 120


class QueryError(Exception):
    """The query server refused a query, or cut its answer off."""


class Storage:
    """The files that some tables have now.

    Later ones are left out: a job that is stopped can leave a file that Amp has not recorded, and
    so never deletes.
    """

    def __init__(self, folders):
        self._files = [file for folder in folders for file in folder.glob("*.parquet")]

    def files(self):
        """Those that still exist."""
        return [file for file in self._files if file.exists()]


class Amp(AdminApi):
    """A new installation, as a context manager. It keeps each process's log in `logs`.

    `settings` are keys of Amp's configuration. `database`, `controller`, `query_server` and each of
    `workers` can be stopped, killed and started again.
    """

    def __init__(self, logs, head, **settings):
        self._logs, self._head, self._settings = logs, head, settings

    def __enter__(self):
        with contextlib.ExitStack() as running:
            self._start(running)
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def _start(self, running):
        def start(name, kind, *args):
            daemon = kind(self._logs / f"{name}.log", *args)
            running.callback(lambda: print(f"--- {name}\n{daemon.log()[-2000:]}"))
            running.callback(daemon.kill)
            return daemon

        self._logs.mkdir()
        # Not under pytest's folder: PostgreSQL's user must reach it, by a path that fits a socket.
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="ampgw-amp-")))
        folder.chmod(0o711)
        self.database = start("database", Database, folder / "database")
        self.chain = start("chain", Chain, folder / "chain")
        self.chain.mine_to(self._head)

        config = {
            "metadata_db.url": self.database.url,
            "poll_interval_secs": 0.2,
            # By default a backfill shows nothing for ten minutes.
            "writer.segment_flush_interval_secs": 1.0,
        }
        for name in ("data", "providers", "manifests"):
            (folder / name).mkdir()
            config[f"{name}_dir"] = str(folder / name)
        config |= self._settings
        self._data = folder / "data"

        self.controller = start("controller", Listener, config, "admin_api_addr", "controller")
        self.address = self.controller.address
        self.release = self._detect_release()
        # A worker reads the providers only once, so this comes first.
        provider = {"name": "chain", "kind": "evm-rpc", "network": NETWORK}
        self.request("POST", "/providers", provider | {"url": f"http://{self.chain.address}"})
        self.workers = {name: start(name, Worker, config, name, self) for name in WORKERS}
        server = ["server", "--jsonl-server"]
        self.query_server = start("query-server", Listener, config, "jsonl_addr", *server)

    def _detect_release(self):
        # Both requests are invalid, which only a release that has the route says.
        if exchange(self.address, "GET", "/datasets/_/x/versions/x/lineage")[0] == 400:
            return NOVEMBER
        return APRIL if exchange(self.address, "POST", "/jobs", "{}")[0] == 400 else MARCH

    def _has_deployment_routes(self):
        return self.release == NOVEMBER

    def query(self, sql):
        """The rows, as dicts. Name a table as `"acme/eth@latest".blocks`."""
        try:
            status, text = exchange(self.query_server.address, "POST", "/", sql.encode())
        except (http.client.IncompleteRead, http.client.RemoteDisconnected) as error:
            raise QueryError(f"{sql}: the answer was cut off") from error
        if status != 200:
            raise QueryError(f"{sql}: {status} {text}")
        return [json.loads(line) for line in text.splitlines()]

    def column(self, dataset, table, name="block_num"):
        """The values of one column, in order."""
        rows = self.query(f'SELECT {name} FROM "{dataset}".{table} ORDER BY {name}')
        return [row[name] for row in rows]

    def wait_for_blocks(self, dataset, table, last):
        """Waits until a table with a row for each block has those from 0 to `last`, each once."""
        found = None

        def has_them():
            nonlocal found
            try:
                found = self.column(dataset, table)
            except QueryError as error:
                found = error
            return found == list(range(last + 1))

        wait_until(has_them, lambda: f"block {last} of {dataset}.{table}: {found}", PATIENCE)

    def height(self, dataset, table):
        """The highest block that has a row, or -1."""
        (row,) = self.query(f'SELECT max(block_num) AS height FROM "{dataset}".{table}')
        return row.get("height", -1)

    def assert_follows_the_chain(self, dataset, table):
        """Adds a block, and waits until a table with a row for each block has it."""
        self.chain.call("anvil_mine", "0x1")
        head = self.chain.head()
        wait_until(
            lambda: self.height(dataset, table) >= head, f"block {head} of {dataset}", PATIENCE
        )

    def pin(self, dataset):
        """`namespace/name@hash`, for a dataset with any revision."""
        found = self.request("GET", "/datasets/" + dataset.replace("@", "/versions/"))
        return f"{dataset.split('@')[0]}@{found['manifest_hash']}"

    def job_of(self, dataset):
        """The job that was deployed under this name, for this revision's manifest."""
        pinned = self.pin(dataset)
        name = "{dataset_namespace}/{dataset_name}@{manifest_hash}"
        (job,) = (job for job in self.jobs() if name.format(**job["descriptor"]) == pinned)
        return job

    def stop_job(self, dataset):
        """Returns once it has stopped."""
        wait_until(lambda: self.job_of(dataset)["status"] == "RUNNING", "the job to run", PATIENCE)
        self.request("PUT", f"/jobs/{self.job_of(dataset)['id']}/stop")
        wait_until(lambda: self.job_of(dataset)["status"] == "STOPPED", "the job to stop", PATIENCE)

    def delete_job(self, dataset):
        """Its tables stay."""
        self.stop_job(dataset)
        self.request("DELETE", f"/jobs/{self.job_of(dataset)['id']}")

    def storage(self, dataset):
        """The `Storage` of a revision's tables, which must have files."""
        manifest = self.pin(dataset).split("@")[1]
        revisions = self.request("GET", "/revisions")
        paths = [
            each["path"] for each in revisions if each["metadata"]["manifest_hash"] == manifest
        ]
        storage = Storage([self._data / path for path in paths])
        assert storage.files(), f"{dataset} has no files"
        return storage
