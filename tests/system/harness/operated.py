"""A gateway as an operator runs it: with a configuration file, reloads and metrics."""

import contextlib
import http.client
import re
import signal

import grpc
import pytest

from .gateway import Gateway
from .waiting import wait_until

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


class OperatedGateway(Gateway):
    """`config` is TOML. Its relative paths start at the test's `tmp_path`."""

    def __init__(self, log_path, config, *args, **options):
        self.config_path = log_path.with_suffix(".toml")
        self.config_path.write_text(config)
        flags = ["--config", self.config_path, "--metrics-listen", "127.0.0.1:0", *args]
        super().__init__(log_path, *flags, **options)

    def reload(self, config=None):
        """Says whether it was accepted."""

        def outcomes():
            return re.findall("configuration reloaded|reload refused", self.log())

        before = len(outcomes())
        if config is not None:
            self.config_path.write_text(config)
        self.process.send_signal(signal.SIGHUP)
        return wait_until(lambda: outcomes()[before:]) == ["configuration reloaded"]

    def metrics(self):
        address = re.search(r"metrics at http://(\S+?)/metrics", self.log())[1]
        with contextlib.closing(http.client.HTTPConnection(address, timeout=20)) as link:
            link.request("GET", "/metrics")
            return link.getresponse().read().decode()

    def metric(self, series):
        """`metric('ampgw_calls_total{code="OK",method="GetJob"}')`, or 0 if it is absent."""
        match = re.search(rf"^{re.escape(series)} (\S+)$", self.metrics(), re.MULTILINE)
        return float(match[1]) if match else 0

    def wait_for(self, series, value):
        wait_until(lambda: self.metric(series) == value, lambda: f"{series} = {value}")


def controller(name, sim, *keys):
    """The TOML of one controller."""
    return "\n".join([f"[controllers.{name}]", f'url = "{getattr(sim, "url", sim)}"', *keys, ""])


def caller(name, role, *keys):
    return "\n".join([f"[callers.{name}]", f'role = "{role}"', *keys, ""])


def bearer(token):
    return [("authorization", f"Bearer {token}")]


def health(channel, request=b""):
    return channel.unary_unary("/grpc.health.v1.Health/Check")(request, timeout=20)


def add_job(sim):
    """Gives a running job that moves only when told."""
    sim.set(manual=True)
    return sim.control("POST", "/jobs", count=1, status="RUNNING")["first_id"]


@contextlib.contextmanager
def fails_with(code, text=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert caught.value.code() == getattr(grpc.StatusCode, code), caught.value
    assert text in caught.value.details()
