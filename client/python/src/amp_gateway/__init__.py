"""Client of amp-gateway. `connect` blocks, `aio.connect` is for asyncio, and `v1` has the messages."""

from . import aio, v1
from ._catalog import Resolved
from ._connection import ConnectOptions
from ._errors import GatewayError, IncompleteListError, OutcomeUnknownError
from ._sync import Gateway, connect
from ._sync_catalog import Catalog
from ._sync_iterators import Rows, Watch

__all__ = [
    "Catalog",
    "ConnectOptions",
    "Gateway",
    "GatewayError",
    "IncompleteListError",
    "OutcomeUnknownError",
    "Resolved",
    "Rows",
    "Watch",
    "aio",
    "connect",
    "v1",
]
