"""Where the gateway is, the credentials for it, and the channels that calls share."""

import contextlib
import ipaddress
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypedDict, TypeVar

import grpc

from ._errors import GatewayError, closed, is_no_answer

FilePath = str | os.PathLike[str]
Channel = TypeVar("Channel")

_MAX_FILE_BYTES = 1 << 20


class ConnectOptions(TypedDict, total=False):
    """The keyword arguments of `connect`. README.md describes them."""

    token: str | None
    token_file: FilePath | None
    amp_tokens: Mapping[str, str] | None
    amp_token_files: Mapping[str, FilePath] | None
    tls: bool | None
    ca_file: FilePath | None
    certificate_file: FilePath | None
    key_file: FilePath | None
    server_name: str | None
    heartbeat_timeout: float


def _clean_token(data: bytes, what: str) -> bytes:
    """No error repeats the token."""
    token = data.removeprefix(b"\xef\xbb\xbf").strip()
    if not token:
        raise ValueError(f"{what} is empty")
    if not re.fullmatch(rb"[!-~]+", token):
        raise ValueError(f'{what} must be one word of printable ASCII, without "Bearer"')
    return token


def _clean_pem(data: bytes, what: str) -> bytes:
    if b"-----BEGIN " not in data:
        raise ValueError(f"{what} is not PEM text")
    return data.removeprefix(b"\xef\xbb\xbf")


def _file_reader(name: FilePath, clean: Callable[[bytes, str], bytes]) -> Callable[[], bytes]:
    """Reads the file now, and again on each use. While it is being replaced, its last value stays."""
    path = Path(name).absolute()

    def read() -> bytes:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise ValueError(f"the file {path} is larger than 1 MiB")
        return clean(data, f"the file {path}")

    last = read()

    def current() -> bytes:
        nonlocal last
        with contextlib.suppress(OSError, ValueError):
            if path.is_file():  # A pipe can be read only once.
                last = read()
        return last

    return current


def _amp_token_key(controller: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", controller):
        raise ValueError("an Amp token's controller must be a name of letters, digits, -, _ and .")
    return f"amp-token-{controller.lower()}"


def _is_on_this_machine(target: str) -> bool:
    host = target.rpartition(":")[0].strip("[]")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or target.startswith("unix:")


class Settings:
    """The checked options of `connect`."""

    def __init__(self, target: str, options: ConnectOptions) -> None:
        if unknown := options.keys() - ConnectOptions.__annotations__.keys():
            raise TypeError(f"connect() got an unexpected keyword argument {min(unknown)!r}")
        if not target or target.startswith(("http://", "https://")):
            raise ValueError("the gateway's address must be HOST:PORT, with no scheme")
        self.target = target
        self.heartbeat_timeout = options.get("heartbeat_timeout", 45.0)
        if not 0 < self.heartbeat_timeout <= threading.TIMEOUT_MAX:
            raise ValueError("heartbeat_timeout must be a positive number of seconds")
        self._tokens: dict[str, Callable[[], bytes]] = {}
        self._read_tokens(options)
        self._read_tls(options)

    def _read_tokens(self, options: ConnectOptions) -> None:
        def add(key: str, source: Callable[[], bytes]) -> None:
            if self._tokens.setdefault(key, source) is not source:
                raise ValueError(f"two tokens are given for `{key}`")

        def fixed(token: str, what: str) -> Callable[[], bytes]:
            clean = _clean_token(token.encode(errors="replace"), what)
            return lambda: clean

        if (token := options.get("token")) is not None:
            add("authorization", fixed(token, "the token"))
        if (path := options.get("token_file")) is not None:
            add("authorization", _file_reader(path, _clean_token))
        for controller, token in (options.get("amp_tokens") or {}).items():
            add(_amp_token_key(controller), fixed(token, f"the Amp token for {controller}"))
        for controller, path in (options.get("amp_token_files") or {}).items():
            add(_amp_token_key(controller), _file_reader(path, _clean_token))

    def _read_tls(self, options: ConnectOptions) -> None:
        ca, key, chain = (
            options.get("ca_file"),
            options.get("key_file"),
            options.get("certificate_file"),
        )
        if (key is None) != (chain is None):
            raise ValueError("certificate_file and key_file must be given together")
        self._server_name = options.get("server_name")
        implied = any(each is not None for each in (ca, key, self._server_name))
        tls = options.get("tls")
        if tls is False and implied:
            raise ValueError("tls=False contradicts ca_file, certificate_file and server_name")
        exposed = bool(self._tokens) and not _is_on_this_machine(self.target)
        self._tls = implied or exposed if tls is None else tls
        self._pem = [None if p is None else _file_reader(p, _clean_pem) for p in (ca, key, chain)]

    def metadata(self, no_cache: bool = False) -> tuple[tuple[str, str], ...]:
        pairs = [("cache-control", "no-cache")] if no_cache else []
        for key, source in self._tokens.items():
            pairs.append((key, ("Bearer " if key == "authorization" else "") + source().decode()))
        return tuple(pairs)

    def open_channel(self, api: Any) -> Any:
        """`api` is the module `grpc` or `grpc.aio`."""
        arguments: dict[str, int | str] = {
            # Otherwise a new channel would share the connection that it is meant to replace.
            "grpc.use_local_subchannel_pool": 1,
            # An `http_proxy` that is set for the web should not catch the gateway's traffic.
            "grpc.enable_http_proxy": int("grpc_proxy" in os.environ),
            # A policy from DNS could make gRPC repeat a write.
            "grpc.service_config_disable_resolution": 1,
            "grpc.max_receive_message_length": -1,
            "grpc.keepalive_time_ms": 30_000,
            "grpc.keepalive_timeout_ms": 20_000,
            "grpc.http2.max_pings_without_data": 0,
        }
        if not self._tls:
            return api.insecure_channel(self.target, list(arguments.items()))
        if self._server_name:
            arguments["grpc.ssl_target_name_override"] = self._server_name
        credentials = grpc.ssl_channel_credentials(
            *(read() if read else None for read in self._pem)
        )
        return api.secure_channel(self.target, credentials, list(arguments.items()))


class Channels(Generic[Channel]):
    """Gives calls one channel, and a new one once that is in doubt.

    A connection that a middlebox dropped in silence looks healthy to gRPC, and a channel that could
    not connect redials only slowly.
    """

    def __init__(self, open_channel: Callable[[], Channel]) -> None:
        self._open = open_channel
        # The collector can end an abandoned watch, and so call `release`, at any point.
        self._lock = threading.RLock()
        self._current: Channel | None = None
        self._calls: Counter[Channel] = Counter()
        self.closed = False

    def acquire(self) -> Channel:
        with self._lock:
            if self.closed:
                raise closed()
            if self._current is None:
                self._current = self._open()
            channel = self._current
            self._calls[channel] += 1
            return channel

    def release(self, channel: Channel, error: GatewayError | None) -> bool:
        """Ends a call. True if the caller must close `channel`, which has no further use."""
        with self._lock:
            if self.closed:
                return False
            if error and is_no_answer(error) and channel is self._current:
                self._current = None
            self._calls[channel] -= 1
            if self._calls[channel] or channel is self._current:
                return False
            del self._calls[channel]
            return True

    def close(self) -> list[Channel]:
        """Gives the channels that the caller must close."""
        with self._lock:
            self.closed = True
            channels, self._calls = list(self._calls), Counter()
            return channels
