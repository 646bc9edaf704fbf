"""A running amp-gateway, and calls to it."""

import grpc

from . import stubs
from .paths import BIN_DIR
from .server import Server

FAST_INTERVALS = {"--poll-interval": "50ms", "--progress-interval": "50ms"}


class Gateway(Server):
    """`controllers` maps names to a `Sim` or a URL. `listen=None` leaves the port to `--config`.

    It polls every 50 ms unless `args` say otherwise, or `fast` is false.
    """

    def __init__(self, log_path, *args, controllers=None, fast=True, **options):
        command = [BIN_DIR / "amp-gateway", *args]
        for name, target in (controllers or {}).items():
            command += ["--controller", f"{name}={getattr(target, 'url', target)}"]
        for flag, value in FAST_INTERVALS.items():
            if fast and flag not in args:
                command += [flag, value]
        super().__init__(log_path, command, **options)

    def start(self):
        super().start()
        self.channel = self.connect()

    def connect(self, credentials=None):
        """A channel with a connection of its own."""
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        if credentials:
            return grpc.secure_channel(self.address, credentials, options)
        return grpc.insecure_channel(self.address, options)

    def call(self, rpc, *, metadata=(), timeout=20, channel=None, **fields):
        """`call("GetJob", job={"id": 1})` gives the response, or a stream's iterator."""
        method, request_type = stubs.find(channel or self.channel, rpc)
        return method(request_type(**fields), metadata=metadata, timeout=timeout)

    def call_with_metadata(self, rpc, *, metadata=(), timeout=20, **fields):
        """Gives a unary call's response, and its headers and trailers as one dict."""
        method, request_type = stubs.find(self.channel, rpc)
        response, call = method.with_call(
            request_type(**fields), metadata=metadata, timeout=timeout
        )
        return response, dict((*call.initial_metadata(), *call.trailing_metadata()))
