"""What the two Python drivers share. ../README.md has the protocol."""

import dataclasses
import http.client
import itertools
import json
import math
import os
import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import amp_gateway
from amp_gateway import GatewayError, aio, v1
from google.protobuf.json_format import MessageToDict, ParseDict

SPEC = json.loads(sys.argv[1])
_RPC_OF_OP = {"deploy_and_wait": "DeployDataset", "apply_project": "ApplyProject"}
_RPC = SPEC.get("method") or _RPC_OF_OP.get(SPEC["op"], "WatchDatasets")
_printing = threading.Lock()


def say(**line: Any) -> None:
    with _printing:
        print(json.dumps(line), flush=True)


def show(message: Any, **more: str) -> None:
    say(message=MessageToDict(message), **more)


def show_change(change: v1.DatasetChange) -> None:
    say(change=MessageToDict(change))


def name_of(error: GatewayError) -> str:
    return error.reason or error.code.name


METHOD = re.sub(r"(?<!^)(?=[A-Z])", "_", _RPC).lower()
REQUEST = ParseDict(SPEC.get("request", {}), getattr(v1, f"{_RPC}Request")())
WAIT = ParseDict(SPEC.get("wait", {}), v1.WaitSyncRequest())
OPTIONS = amp_gateway.ConnectOptions(
    token_file=SPEC.get("token_file"),
    ca_file=SPEC.get("ca_file"),
    amp_tokens=SPEC.get("amp_tokens"),
    heartbeat_timeout=SPEC.get("silence_timeout_ms", 45_000) / 1000,
    metadata=SPEC.get("metadata"),
)
if "token_provider_file" in SPEC:
    OPTIONS["token_provider"] = Path(SPEC["token_provider_file"]).read_text
if "token_renewal_timeout_ms" in SPEC:
    OPTIONS["token_renewal_timeout"] = SPEC["token_renewal_timeout_ms"] / 1000

# The keywords of any method, and of one that reconnects.
CALL: dict[str, Any] = {"metadata": SPEC.get("call_metadata")}
STREAM = dict(CALL)
if SPEC.get("log_retries"):
    STREAM["on_retry"] = lambda error, _: say(retry=name_of(error))
KEYWORDS = STREAM if _RPC.startswith(("Watch", "Wait")) else CALL


def input_lines() -> Iterator[bytes]:
    """Not `sys.stdin`, whose lock a daemon thread must not hold when Python exits."""
    return iter(os.fdopen(0, "rb", buffering=0, closefd=False))


class Tally:
    """The outcomes of the op `calls`."""

    def __init__(self) -> None:
        self._outcomes: list[str] = []

    @contextmanager
    def counting(self) -> Iterator[None]:
        try:
            yield
            self._outcomes.append("ok")
        except GatewayError as error:
            self._outcomes.append(name_of(error))

    def show(self) -> None:
        counts = Counter(self._outcomes)
        say(message={"ok": counts.pop("ok", 0), "failures": counts})


def reads_after(response: v1.WatchDatasetsResponse) -> Iterator[tuple[v1.GetDatasetRequest, str]]:
    """For each change, the read to make and the hash that the stream told."""
    for change in response.changes:
        if not change.deleted:
            state = change.dataset
            name = f"{state.namespace}/{state.name}"
            yield v1.GetDatasetRequest(dataset=name, controller=state.controller), state.latest_hash


def show_read(request: v1.GetDatasetRequest, told: str, read: v1.GetDatasetResponse) -> None:
    say(message={"dataset": request.dataset, "told": told, "read": read.dataset.manifest_hash})


def answer_lookups(catalog: amp_gateway.Catalog | aio.Catalog) -> None:
    say(ready=True)
    for line in input_lines():
        asked = json.loads(line)
        controller = asked.get("controller", "")
        try:
            answer = dataclasses.asdict(catalog.resolve(asked["reference"], controller))
        except GatewayError as error:
            answer = {"code": error.code.name, "reason": error.reason}
        age = catalog.age(controller)
        age_ms = None if math.isinf(age) else int(age * 1000)
        say(answer=answer, current=catalog.is_current(controller), age_ms=age_ms)


def _measure(look_up: Callable[[str], object], keys: list[str], batch: int) -> dict[str, float]:
    """It reads the clock once for each `batch` of lookups."""
    cycle, lookups = itertools.cycle(keys), 0
    end, cpu = time.monotonic() + SPEC["seconds"], time.process_time()
    while time.monotonic() < end:
        for key in itertools.islice(cycle, batch):
            look_up(key)
        lookups += batch
    return {"lookups": lookups, "cpu_seconds": time.process_time() - cpu}


def time_lookups(catalog: amp_gateway.Catalog | aio.Catalog) -> None:
    local = _measure(catalog.resolve, SPEC["references"], batch=1000)
    urls = [urlsplit(url) for url in SPEC["urls"]]
    paths = [url._replace(scheme="", netloc="").geturl() for url in urls]
    with closing(http.client.HTTPConnection(urls[0].netloc)) as connection:

        def get(path: str) -> None:
            connection.request("GET", path)
            response = connection.getresponse()
            assert response.status == 200, f"GET {path}: HTTP {response.status}"
            json.loads(response.read())

        say(message={"catalog": local, "http": _measure(get, paths, batch=1)})


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except amp_gateway.IncompleteListError as error:
        say(end="ok", unreachable=[each.controller for each in error.unreachable])
    except GatewayError as error:
        say(
            end="error",
            code=error.code.name,
            reason=error.reason,
            controller=error.controller,
            retry_delay_ms=round((error.retry_delay or 0) * 1000),
            outcome_unknown=isinstance(error, amp_gateway.OutcomeUnknownError),
        )
    except ValueError:  # Python's word for an argument that is refused.
        say(end="error", code="INVALID_ARGUMENT")
