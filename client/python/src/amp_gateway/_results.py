"""Folds pages and streams into results. It does no I/O, so both forms of the client use it."""

from collections.abc import Callable
from typing import Any

from grpc import StatusCode

from . import v1
from ._errors import GatewayError, IncompleteListError
from ._methods import copy_of


class Paging:
    """One pass over a list."""

    def __init__(self, request: Any, allow_partial: bool) -> None:
        self.request = request
        # The gateway repeats a controller on every later page.
        self.unreachable: dict[str, v1.Unreachable] = {}
        self.finished = False
        self._allow_partial = allow_partial
        self._tokens: set[str] = set()

    def advance(self, page: Any) -> None:
        self.unreachable |= {each.controller: each for each in page.unreachable}
        if page.next_page_token in self._tokens:
            raise GatewayError(StatusCode.INTERNAL, "the gateway repeated a page token")
        self._tokens.add(page.next_page_token)
        self.request.page_token = page.next_page_token
        self.finished = not page.next_page_token

    def check_complete(self) -> None:
        if self.unreachable and not self._allow_partial:
            raise IncompleteListError(self.unreachable.values())


def watch_for(wait: v1.WaitJobRequest | v1.WaitSyncRequest) -> Any:
    """The watch that ends when the wait would."""
    if isinstance(wait, v1.WaitJobRequest):
        return v1.WatchJobRequest(job=wait.job, skip_history=True, omit_progress=True)
    if not wait.WhichOneof("until"):
        message = "a wait needs until_block, until_lag or until_completed"
        raise GatewayError(StatusCode.INVALID_ARGUMENT, message)
    return v1.WatchSyncRequest.FromString(wait.SerializeToString())  # It has the same fields.


def keep_latest(result: Any, response: Any) -> None:
    """Copies those fields of a watch's response that the wait's result has too."""
    for field, value in response.ListFields():
        if field.name in result.DESCRIPTOR.fields_by_name:
            result.ClearField(field.name)
            result.MergeFrom(type(result)(**{field.name: value}))


def check_condition(deploy: v1.DeployDatasetRequest, wait: v1.WaitSyncRequest) -> None:
    """Gives `wait` its default condition. It runs before anything is deployed."""
    if wait.WhichOneof("until"):
        return
    if not deploy.WhichOneof("end"):
        message = "a job with no end never completes: give an end, until_block or until_lag"
        raise GatewayError(StatusCode.INVALID_ARGUMENT, message)
    wait.until_completed = True


def wait_after(
    deploy: v1.DeployDatasetRequest, deployed: v1.DeployDatasetResponse, wait: v1.WaitSyncRequest
) -> v1.WaitSyncRequest:
    wait = copy_of(wait)
    if deployed.HasField("sync_job"):
        wait.sync_job.CopyFrom(deployed.sync_job)
    else:
        wait.dataset = f"{deploy.dataset.partition('@')[0]}@{deployed.manifest_hash}"
        wait.controller = deployed.job.controller
        wait.wait_for_job = True
    return wait


class Applying:
    """The plan of an apply, with each step in its latest state."""

    def __init__(self, on_response: Callable[[v1.ApplyProjectResponse], object] | None) -> None:
        self.plan = v1.ProjectPlan()
        self._on_response = on_response
        self._steps: dict[int, v1.ProjectStep] = {}

    def advance(self, response: v1.ApplyProjectResponse) -> None:
        if response.HasField("plan"):
            self.plan.CopyFrom(response.plan)
            steps = [step for dataset in self.plan.datasets for step in dataset.steps]
            steps += [each.step for each in self.plan.leftovers if each.HasField("step")]
            self._steps = {step.id: step for step in steps}
        for step in response.steps:
            if step.id in self._steps:
                self._steps[step.id].CopyFrom(step)
        if self._on_response:
            self._on_response(response)
