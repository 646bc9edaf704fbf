"""The gateway's messages, made from proto/ and found by the name of their RPC."""

import functools
import subprocess
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from .rig import SOURCE_DIR


@functools.cache
def _messages() -> Any:
    root = SOURCE_DIR / "proto"
    command = ["protoc", f"-I{root}", "--include_imports", "--descriptor_set_out=/dev/stdout"]
    protos = map(str, root.glob("amp/gateway/v1/*.proto"))
    files = descriptor_pb2.FileDescriptorSet.FromString(
        subprocess.check_output([*command, *protos])
    )
    return message_factory.GetMessages(files.file)


def _message(name: str) -> Any:
    return _messages()[f"amp.gateway.v1.{name}"]


def path(rpc: str) -> str:
    (service,) = _message(f"{rpc}Request").DESCRIPTOR.file.services_by_name.values()
    return f"/{service.full_name}/{rpc}"


def request(rpc: str, **fields: object) -> bytes:
    return bytes(_message(f"{rpc}Request")(**fields).SerializeToString())


def response(rpc: str, data: bytes) -> Any:
    return _message(f"{rpc}Response").FromString(data)
