"""The syntax of `namespace/name@revision`, as the gateway has it."""

import re
from typing import NamedTuple

from grpc import StatusCode

from ._errors import client_error

# Which characters beyond ASCII a name may have is left to Amp.
_DATASET = re.compile(r"(?:[a-z0-9_]|[^\x00-\x7f])+/(?![0-9])(?:[a-z0-9_]|[^\x00-\x7f])+")
_HASH = re.compile(r"[0-9a-fA-F]{64}")
_NUMBER = r"(?:0|[1-9][0-9]*)"
_WORD = r"[0-9A-Za-z-]+"
_PRERELEASE = rf"(?!0[0-9]+(?![0-9A-Za-z-])){_WORD}"
_VERSION = re.compile(
    rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}"
    rf"(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?(?:\+{_WORD}(?:\.{_WORD})*)?"
)


class Reference(NamedTuple):
    dataset: str
    # `latest`, `dev`, a version, or a hash in lower case.
    revision: str
    is_hash: bool = False


def check_dataset(text: str) -> None:
    if not _DATASET.fullmatch(text):
        message = f"invalid dataset {text!r}: write namespace/name, in a-z, 0-9 and _"
        raise client_error(StatusCode.INVALID_ARGUMENT, "INVALID_REQUEST", message)


def parse_reference(text: str) -> Reference:
    dataset, at, revision = text.partition("@")
    check_dataset(dataset)
    if _HASH.fullmatch(revision):
        return Reference(dataset, revision.lower(), is_hash=True)
    if not at or revision in ("latest", "dev") or _VERSION.fullmatch(revision):
        return Reference(dataset, revision or "latest")
    message = f"invalid dataset {text!r}: after @ comes a version such as 1.0.0, latest or a hash"
    raise client_error(StatusCode.INVALID_ARGUMENT, "INVALID_REQUEST", message)
