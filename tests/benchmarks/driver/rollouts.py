"""A project that is rolled out again and again. Each version syncs anew and prunes the last."""

import re
from concurrent.futures import Future, ThreadPoolExecutor

import grpc

from .rig import SOURCE_DIR, Rig, require, wait_until
from .servers import Gateway

NAMESPACE = "soak"
END_BLOCK = 200
# Each derived dataset, what it reads, and the table that it reads there.
DERIVED = [("gas", "eth", "blocks"), ("tokens", "eth", "logs"), ("busy", "gas", "rows")]
DONE = 3  # PROJECT_STEP_STATE_DONE
# How an apply ends when its controller is slow, which can also happen without a fault.
SLOW_CONTROLLER = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.DEADLINE_EXCEEDED,
}


class Rollouts:
    """The counts are of what the gateway's answers confirmed."""

    def __init__(self, rig: Rig, gateway: Gateway, controller: str) -> None:
        self._gateway, self._controller = gateway, controller
        self._manifest = (SOURCE_DIR / "examples/manifests/eth.json").read_text()
        self._background = ThreadPoolExecutor(1)
        # An apply that is under way ends when the gateway's channel is closed.
        rig.cleanup.callback(self._background.shutdown, wait=False)
        self._applying: Future[bool] | None = None
        self._hashes: set[str] = set()
        self.published = self.plans = self.applies = self.failed_applies = self.steps = 0
        self.scrapes_with_tables = 0

    def _request(self) -> dict[str, object]:
        """For the next version. Its raw manifest is new, and so is every dataset that reads it."""
        manifest = self._manifest.replace('"mainnet"', f'"network-{self.published}"')
        datasets: list[dict[str, object]] = [{"name": "eth", "manifest_json": manifest}]
        datasets += [
            {
                "name": name,
                "dependencies": [{"alias": "source", "dataset": source}],
                "tables": [{"name": "rows", "sql": f"SELECT block_num FROM source.{table}"}],
            }
            for name, source, table in DERIVED
        ]
        for dataset in datasets:
            dataset.update(version=f"1.0.{self.published}", deploy={"end_block": END_BLOCK})
        project = {"namespace": NAMESPACE, "datasets": datasets}
        return {
            "controller": self._controller,
            "project": project,
            "prune": True,
            "delete_data": True,
        }

    def _plan_has_changes(self) -> bool:
        plan = self._gateway.call("PlanProject", **self._request()).plan
        require(not plan.has_errors, f"the project has errors: {plan.findings}")
        self._hashes = {dataset.manifest_hash for dataset in plan.datasets}
        self.plans += 1
        return bool(plan.has_changes)

    def _apply(self, under_fault: bool = False) -> bool:
        """Whether it ended OK. Raises an error that nothing explains."""
        self.applies += 1
        try:
            for response in self._gateway.stream("ApplyProject", **self._request()):
                self.steps += sum(step.state == DONE for step in response.steps)
        except grpc.RpcError as error:
            if not under_fault and error.code() not in SLOW_CONTROLLER:
                raise
            self.failed_applies += 1
            return False
        return True

    def _metrics_show_only_this_version(self) -> bool:
        labels = rf'(?=.*dataset="{NAMESPACE}/).*manifest_hash="(\w+)"'
        series = re.findall(
            rf"\nampgw_table_block{labels}.* (\S+)", self._gateway.scrape().decode()
        )
        self.scrapes_with_tables += bool(series)
        return {(hash_, float(block)) for hash_, block in series} == {
            (hash_, END_BLOCK) for hash_ in self._hashes
        }

    def plan(self) -> None:
        """Plans the next version."""
        require(self._plan_has_changes(), "the plan of a new version was empty")

    def start_applying(self) -> None:
        self._applying = self._background.submit(self._apply, under_fault=True)

    def finish(self) -> None:
        """Applies again if a fault cut the first apply. The controller must count as up."""
        assert self._applying
        if not self._applying.result():
            wait_until(self._apply, "an apply to end OK")
        require(not self._plan_has_changes(), "an apply ended OK, and left something to do")
        wait_until(self._metrics_show_only_this_version, "the version's tables in /metrics")
        self.published += 1
