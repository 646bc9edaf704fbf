"""What the two Python drivers share. ../README.md has the protocol."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import amp_gateway
from amp_gateway import v1
from google.protobuf.json_format import MessageToDict, ParseDict

SPEC = json.loads(sys.argv[1])
_RPC = SPEC.get("method") or {"deploy_and_wait": "DeployDataset"}.get(SPEC["op"], "ApplyProject")

METHOD = re.sub(r"(?<!^)(?=[A-Z])", "_", _RPC).lower()
REQUEST = ParseDict(SPEC["request"], getattr(v1, f"{_RPC}Request")())
WAIT = ParseDict(SPEC.get("wait", {}), v1.WaitSyncRequest())
OPTIONS = amp_gateway.ConnectOptions(
    token_file=SPEC.get("token_file"),
    ca_file=SPEC.get("ca_file"),
    amp_tokens=SPEC.get("amp_tokens"),
    heartbeat_timeout=SPEC.get("silence_timeout_ms", 45_000) / 1000,
)


def say(**line: Any) -> None:
    print(json.dumps(line), flush=True)


def show(message: Any, **more: str) -> None:
    say(message=MessageToDict(message), **more)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except amp_gateway.IncompleteListError as error:
        say(end="ok", unreachable=[each.controller for each in error.unreachable])
    except amp_gateway.GatewayError as error:
        say(
            end="error",
            code=error.code.name,
            reason=error.reason,
            controller=error.controller,
            retry_delay_ms=round((error.retry_delay or 0) * 1000),
            outcome_unknown=isinstance(error, amp_gateway.OutcomeUnknownError),
        )
