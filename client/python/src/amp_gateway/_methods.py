"""What a request's type says about its RPC, and how requests are built."""

import datetime
import functools
from typing import Any, NamedTuple, TypeVar

from google.protobuf.descriptor_pb2 import FileDescriptorProto, MethodOptions
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from . import v1

M = TypeVar("M", bound=Message)

# Any answer to it shows that there is a connection, so a write that fails it was never sent.
PROBE_PATH = "/grpc.health.v1.Health/Check"


class Method(NamedTuple):
    path: str
    response: Any
    is_read: bool
    is_stream: bool
    default_timeout: float

    @property
    def codec(self) -> dict[str, Any]:
        return {
            "request_serializer": lambda request: request.SerializeToString(),
            "response_deserializer": self.response.FromString,
        }


@functools.cache
def _find(request: Any) -> Method:
    file = FileDescriptorProto.FromString(request.file.serialized_pb)
    ((service, found),) = (
        (service, method)
        for service in file.service
        for method in service.method
        if method.input_type == f".{request.full_name}"
    )
    return Method(
        path=f"/{file.package}.{service.name}/{found.name}",
        response=getattr(v1, found.output_type.rpartition(".")[2]),
        is_read=found.options.idempotency_level == MethodOptions.NO_SIDE_EFFECTS,
        is_stream=found.server_streaming,
        # A retirement waits up to a minute for a job to stop, and then deletes files.
        default_timeout=600 if found.name == "RetireDataset" else 60,
    )


def method_of(request: Message) -> Method:
    return _find(request.DESCRIPTOR)


def method_named(rpc: str) -> Method | None:
    """`rpc` is as in the protos, such as `GetJob`."""
    request = getattr(v1, f"{rpc}Request", None)
    return None if request is None else _find(request.DESCRIPTOR)


def copy_of(message: M) -> M:
    copy = type(message)()
    copy.CopyFrom(message)
    return copy


def build(kind: type[M], request: M | None, /, **fields: Any) -> M:
    """A copy of `request`, with each field that is not None replaced."""
    if request is not None and not isinstance(request, kind):
        raise TypeError(f"expected a {kind.__name__} or keywords, got {type(request).__name__}")
    built = kind() if request is None else copy_of(request)
    given = {name: _field_value(value) for name, value in fields.items() if value is not None}
    for oneof in kind.DESCRIPTOR.oneofs:
        if len(rivals := [field.name for field in oneof.fields if field.name in given]) > 1:
            raise ValueError(f"give only one of {' and '.join(rivals)}")
    for name, value in given.items():
        built.ClearField(name)
        # protobuf would take the string's letters as the items.
        if isinstance(value, str) and hasattr(getattr(built, name), "append"):
            raise TypeError(f"{name} takes a list, not a string")
    built.MergeFrom(kind(**given))
    return built


def _field_value(value: Any) -> Any:
    if isinstance(value, datetime.timedelta):
        duration = Duration()
        duration.FromTimedelta(value)
        return duration
    if isinstance(value, datetime.datetime):
        timestamp = Timestamp()
        timestamp.FromDatetime(value.astimezone(datetime.UTC))
        return timestamp
    return value
