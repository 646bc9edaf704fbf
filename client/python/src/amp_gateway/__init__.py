"""Client of amp-gateway. `connect` blocks, `aio.connect` is for asyncio, and `v1` has the messages."""

from . import aio, v1
from ._connection import ConnectOptions
from ._errors import GatewayError, IncompleteListError, OutcomeUnknownError
from ._sync import Gateway, Rows, Watch, connect

__all__ = [
    "ConnectOptions",
    "Gateway",
    "GatewayError",
    "IncompleteListError",
    "OutcomeUnknownError",
    "Rows",
    "Watch",
    "aio",
    "connect",
    "v1",
]
