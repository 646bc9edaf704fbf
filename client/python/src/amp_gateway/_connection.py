"""Where the gateway is, the credentials for it, and how a channel to it is opened."""

import contextlib
import ipaddress
import os
import re
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

import grpc
import grpc.aio

from ._errors import client_error
from ._metadata import Metadata, check_metadata

FilePath = str | os.PathLike[str]

_MAX_FILE_BYTES = 1 << 20


class ConnectOptions(TypedDict, total=False):
    """The keyword arguments of `connect`. README.md describes them."""

    token: str | None
    token_file: FilePath | None
    token_provider: Callable[[], str | Awaitable[str]] | None
    token_renewal_timeout: float
    amp_tokens: Mapping[str, str] | None
    amp_token_files: Mapping[str, FilePath] | None
    tls: bool | None
    ca_file: FilePath | None
    certificate_file: FilePath | None
    key_file: FilePath | None
    server_name: str | None
    heartbeat_timeout: float
    metadata: Metadata | None
    interceptors: Iterable[Any] | None
    channel_options: Mapping[str, int | str] | Iterable[tuple[str, int | str]] | None


def _clean_token(data: bytes, what: str) -> bytes:
    """No error repeats the token."""
    token = data.removeprefix(b"\xef\xbb\xbf").strip()
    if not token:
        raise ValueError(f"{what} is empty")
    if not re.fullmatch(rb"[!-~]+", token):
        raise ValueError(f'{what} must be one word of printable ASCII, without "Bearer"')
    return token


@contextlib.contextmanager
def asking_for_token() -> Iterator[None]:
    """Surrounds a call of `token_provider`. The cause's text stays out, since it may be secret."""
    try:
        yield
    except Exception as cause:
        message = f"token_provider gave no token: {type(cause).__name__}"
        raise client_error(grpc.StatusCode.UNAUTHENTICATED, "TOKEN_UNAVAILABLE", message) from cause


def clean_provided_token(token: object) -> bytes:
    if not isinstance(token, str):
        raise TypeError(f"token_provider must give a str, not a {type(token).__name__}")
    return _clean_token(token.encode(errors="replace"), "the token of token_provider")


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
        self.metadata = check_metadata(options.get("metadata"))
        self._interceptors = list(options.get("interceptors") or ())
        self._channel_options = dict(options.get("channel_options") or {})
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

        self.token_provider = options.get("token_provider")
        if self.token_provider is not None and not callable(self.token_provider):
            raise TypeError("token_provider must be a function that gives the token")
        if self.token_provider is not None and "authorization" in self._tokens:
            raise ValueError("give only one of token, token_file and token_provider")
        timeout = options.get("token_renewal_timeout", 120.0)
        if not timeout >= 0:
            raise ValueError("token_renewal_timeout must be zero or more seconds")
        sources = (self.token_provider, options.get("token_file"), options.get("amp_token_files"))
        # Zero for fixed tokens, since waiting cannot renew them.
        self.token_renewal_timeout = timeout if any(sources) else 0.0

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
        has_token = bool(self._tokens) or self.token_provider is not None
        exposed = has_token and not _is_on_this_machine(self.target)
        self._tls = implied or exposed if tls is None else tls
        self._pem = [None if p is None else _file_reader(p, _clean_pem) for p in (ca, key, chain)]

    def tokens(self, provided: bytes | None) -> dict[str, str]:
        """One attempt's tokens as metadata. `provided` is from `token_provider`."""
        tokens = {key: source().decode() for key, source in self._tokens.items()}
        if provided:
            tokens["authorization"] = provided.decode()
        if "authorization" in tokens:
            tokens["authorization"] = f"Bearer {tokens['authorization']}"
        return tokens

    def open_channel(self, api: Any) -> Any:
        """`api` is the module `grpc` or `grpc.aio`."""
        arguments: dict[str, int | str] = {
            # Otherwise a new channel would share the connection that it is meant to replace.
            "grpc.use_local_subchannel_pool": 1,
            # An `http_proxy` that is set for the web should not catch the gateway's traffic.
            "grpc.enable_http_proxy": int("grpc_proxy" in os.environ),
            # A policy from DNS could make gRPC repeat a write.
            "grpc.service_config_disable_resolution": 1,
            # gRPC resends a call from a retired connection only if the request fits this.
            "grpc.per_rpc_retry_buffer_size": 2**31 - 1,
            "grpc.max_receive_message_length": -1,
            "grpc.keepalive_time_ms": 30_000,
            "grpc.keepalive_timeout_ms": 20_000,
            "grpc.http2.max_pings_without_data": 0,
        }
        if self._server_name:
            arguments["grpc.ssl_target_name_override"] = self._server_name
        options = list((arguments | self._channel_options).items())
        keywords = {"interceptors": self._interceptors or None} if api is grpc.aio else {}
        if self._tls:
            pem = (read() if read else None for read in self._pem)
            credentials = grpc.ssl_channel_credentials(*pem)
            channel = api.secure_channel(self.target, credentials, options, **keywords)
        else:
            channel = api.insecure_channel(self.target, options, **keywords)
        return channel if api is grpc.aio else grpc.intercept_channel(channel, *self._interceptors)
