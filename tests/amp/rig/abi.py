"""Solidity's ABI, written from its specification, so that it shares no mistake with the gateway.

An argument is a dict, as in an ABI's JSON. Addresses and bytes are `bytes`, an array is a list, and
a tuple is a dict in the order of its components.
"""

import re


def signature(entry):
    """The text whose hash is an event's first topic."""
    return entry["name"] + _canonical({"type": "tuple", "components": entry["inputs"]})


def word(number):
    return (number % 2**256).to_bytes(32, "big")


def log_of(entry, values, keccak):
    """The topics and the data that Solidity logs for an event."""
    pairs = list(zip(entry["inputs"], values, strict=True))
    topics = [] if entry["anonymous"] else [keccak(signature(entry).encode())]
    topics += [topic_of(each, value, keccak) for each, value in pairs if each["indexed"]]
    return topics, _sequence([pair for pair in pairs if not pair[0]["indexed"]])


def topic_of(indexed, value, keccak):
    if indexed["type"] in ("string", "bytes"):
        return keccak(_as_bytes(value))
    if isinstance(value, list | dict):
        return keccak(_in_place(indexed, value))
    return _encode(indexed, value)


def _canonical(each):
    if not each["type"].startswith("tuple"):
        return each["type"]
    inside = ",".join(_canonical(component) for component in each["components"])
    return f"({inside}){each['type'].removeprefix('tuple')}"


def _is_dynamic(each):
    return bool(re.search(r"\[\]|string|bytes\b", _canonical(each)))


def parts_of(each, value):
    """The members of an array or a tuple, each with its type."""
    if each["type"] == "tuple":
        return list(zip(each["components"], value.values(), strict=True))
    element = each | {"type": each["type"].rpartition("[")[0]}
    return [(element, item) for item in value]


def _as_bytes(value):
    return value.encode() if isinstance(value, str) else value


def _padded(data):
    return data + bytes(-len(data) % 32)


def _encode(each, value):
    if isinstance(value, list | dict):
        length = word(len(value)) if each["type"].endswith("[]") else b""
        return length + _sequence(parts_of(each, value))
    if each["type"] in ("string", "bytes"):
        return word(len(_as_bytes(value))) + _padded(_as_bytes(value))
    if each["type"] == "address":
        return value.rjust(32, b"\0")
    return _padded(value) if isinstance(value, bytes) else word(value)


def _sequence(pairs):
    encoded = [(_is_dynamic(each), _encode(each, value)) for each, value in pairs]
    head_size = sum(32 if dynamic else len(data) for dynamic, data in encoded)
    head = tail = b""
    for dynamic, data in encoded:
        head += word(head_size + len(tail)) if dynamic else data
        tail += data if dynamic else b""
    return head + tail


def _in_place(each, value):
    """What is hashed of an indexed array or tuple: no lengths and no offsets."""
    if isinstance(value, list | dict):
        return b"".join(_in_place(*part) for part in parts_of(each, value))
    if each["type"] in ("string", "bytes"):
        return _padded(_as_bytes(value))
    return _encode(each, value)
