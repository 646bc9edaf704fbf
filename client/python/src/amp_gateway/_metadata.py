"""The metadata that users add to calls, and what a call asks of the gateway's cache."""

import re
import time
from collections.abc import Mapping

Metadata = Mapping[str, str | bytes]

_TOKEN_KEY = re.compile(r"authorization|amp-token-.*")
_GRPC_KEY = re.compile(r"grpc-.*|content-type|te")


def check_metadata(metadata: Metadata | None) -> dict[str, str | bytes]:
    """A copy with keys in lower case. No error repeats a value, or a key that may hold one."""
    checked: dict[str, str | bytes] = {}
    for given, value in dict(metadata or {}).items():
        if not isinstance(given, str) or not re.fullmatch(r"[A-Za-z0-9_.-]+", given):
            raise ValueError("a metadata key must be a name of letters, digits, -, _ and .")
        key = given.lower()
        if _TOKEN_KEY.fullmatch(key):
            raise ValueError(f"the metadata `{key}` is set by the token options of `connect`")
        if _GRPC_KEY.fullmatch(key):
            raise ValueError(f"the metadata `{key}` is gRPC's own")
        if key.endswith("-bin"):
            if not isinstance(value, bytes):
                raise ValueError(f"the metadata `{key}` must be bytes")
        elif not isinstance(value, str) or not re.fullmatch(r"[ -~]*", value):
            raise ValueError(f"the metadata `{key}` must be a str of printable ASCII")
        checked[key] = value
    return checked


class Freshness:
    """Keeps a client's reads from being older than what its own streams have told it."""

    def __init__(self) -> None:
        self._changed_at: float | None = None

    def note_change(self) -> None:
        self._changed_at = time.monotonic()

    def cache_control(self) -> str:
        """Rounding down asks for an entry that is newer than it need be, never for an older one."""
        changed_at = self._changed_at
        if changed_at is None:
            return ""
        return f"max-age={int((time.monotonic() - changed_at) * 1000) / 1000:.3f}"
