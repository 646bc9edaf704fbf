"""A gRPC server in this process, with scripted answers."""

import functools
import queue
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Self

import grpc
from google.protobuf.message import Message

from .. import v1
from .._errors import GatewayError, to_trailers
from .._methods import Method, copy_of, method_named
from .._sync import connect

Response = Message | Mapping[str, Any]

# Each open call takes a thread.
_MAX_OPEN_CALLS = 256


class ReceivedCall(NamedTuple):
    """One attempt that a `FakeGateway` received."""

    rpc: str
    request: Any
    metadata: dict[str, str | bytes]


class Script:
    """The answer to one call. Its methods do not wait for the client."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._steps: queue.SimpleQueue[Message | GatewayError | None] = queue.SimpleQueue()
        self._over = threading.Event()

    def send(self, *responses: Response) -> None:
        """Adds copies of the responses. Each is a message, or a dict of its fields."""
        kind = self._method.response
        for response in responses:
            if isinstance(response, Mapping):
                self._steps.put(kind(**response))
            elif isinstance(response, kind):
                self._steps.put(copy_of(response))
            else:
                raise TypeError(f"expected a {kind.__name__}, got {type(response).__name__}")

    def end(self, error: GatewayError | None = None) -> None:
        """Ends the call after the responses so far: with `error`, or with success."""
        self._steps.put(error)

    def wait_until_over(self, timeout: float = 30) -> None:
        """Waits until a call has used this script and has ended, as when the client cancels it."""
        if not self._over.wait(timeout):
            raise TimeoutError(f"no call of {self._method.path} was over within {timeout:g} s")

    def _play(self, context: grpc.ServicerContext) -> Iterator[bytes]:
        def finish() -> None:
            self.end()
            self._over.set()

        if not context.add_callback(finish):
            finish()
        while isinstance(step := self._steps.get(), Message):
            yield step.SerializeToString()
        if step is not None:
            context.set_trailing_metadata(to_trailers(step))
            context.abort(step.code, step.message)


class FakeGateway:
    """The real client runs above it, so it pages, retries and resumes. Many threads may share it.

    An RPC is named as in the protos, such as `GetJob`. Each script answers one call, an RPC's
    scripts are used in order, and a call that finds none fails with UNIMPLEMENTED. `client` is a
    blocking client with no options; connect any other to `address`.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scripts: defaultdict[str, deque[Script]] = defaultdict(deque)
        self._calls: list[ReceivedCall] = []
        self._threads = ThreadPoolExecutor(_MAX_OPEN_CALLS, "fake-amp-gateway")
        self._server = grpc.server(self._threads, [_Router(self)])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        self.client = connect(self.address)

    def reply(self, rpc: str, *responses: Response) -> None:
        """Scripts a call that succeeds: with one response, or for a stream any number."""
        if not _scriptable(rpc).is_stream and len(responses) != 1:
            raise ValueError(f"{rpc} gives one response, not {len(responses)}")
        self.open(rpc, *responses).end()

    def fail(self, rpc: str, error: GatewayError, *responses: Response) -> None:
        """Scripts a call that fails. A stream first sends the responses.

        UNAVAILABLE with no reason means to the client that the connection broke.
        """
        self.open(rpc, *responses).end(error)

    def open(self, rpc: str, *responses: Response) -> Script:
        """Scripts a call that sends the responses and stays open, as a catalog needs."""
        script = Script(_scriptable(rpc))
        script.send(*responses)
        with self._lock:
            self._scripts[rpc].append(script)
        return script

    @property
    def calls(self) -> list[ReceivedCall]:
        """The calls so far, oldest first."""
        with self._lock:
            return list(self._calls)

    def requests(self, rpc: str) -> list[Any]:
        """The requests of one RPC so far, oldest first."""
        _scriptable(rpc)
        return [call.request for call in self.calls if call.rpc == rpc]

    def close(self) -> None:
        self.client.close()
        self._server.stop(None).wait()
        self._threads.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(self, rpc: str, data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
        request = getattr(v1, f"{rpc}Request").FromString(data)
        metadata = {key: value for key, value in context.invocation_metadata()}
        with self._lock:
            self._calls.append(ReceivedCall(rpc, request, metadata))
            if not self._scripts[rpc]:
                message = f"the fake gateway has no script left for {rpc}"
                context.abort(grpc.StatusCode.UNIMPLEMENTED, message)
            return self._scripts[rpc].popleft()._play(context)


class _Router(grpc.GenericRpcHandler):
    def __init__(self, fake: FakeGateway) -> None:
        self._fake = fake

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        rpc = handler_call_details.method.rpartition("/")[2]
        if method_named(rpc) is None:
            return None
        return grpc.unary_stream_rpc_method_handler(functools.partial(self._fake._answer, rpc))


def _scriptable(rpc: str) -> Method:
    if rpc in ("WaitJob", "WaitSync"):
        raise ValueError(f"the client waits by watching: script Watch{rpc.removeprefix('Wait')}")
    if (method := method_named(rpc)) is None:
        raise ValueError(f"the gateway has no RPC named {rpc!r}: write it as in `GetJob`")
    return method
