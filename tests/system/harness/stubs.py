"""Python stubs, generated from proto/ by the stock plugins."""

import importlib
import shutil
import subprocess
import sys

from .paths import SOURCE_DIR

PROTO_DIR = SOURCE_DIR / "proto"


def generate(directory):
    """Writes the stubs into `directory` and makes them importable."""
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    outputs = [f"--python_out={directory}", f"--grpc_out={directory}"]
    protos = sorted(PROTO_DIR.rglob("*.proto"))
    subprocess.run(["protoc", f"-I{PROTO_DIR}", plugin, *outputs, *protos], check=True)
    sys.path.insert(0, str(directory))


def methods():
    """Yields each RPC's descriptor, with the name of its messages' module."""
    for proto in sorted(PROTO_DIR.glob("amp/gateway/v1/*_service.proto")):
        module = f"amp.gateway.v1.{proto.stem}_pb2"
        for service in importlib.import_module(module).DESCRIPTOR.services_by_name.values():
            for method in service.methods:
                yield method, module


def find(channel, rpc):
    """Gives the callable for an RPC such as `GetJob`, and its request type."""
    method, module = {each.name: (each, module) for each, module in methods()}[rpc]
    stub = getattr(
        importlib.import_module(f"{module}_grpc"), f"{method.containing_service.name}Stub"
    )
    request_type = getattr(importlib.import_module(module), method.input_type.name)
    return getattr(stub(channel), rpc), request_type


def error_info(error):
    """The `ErrorInfo` of a `grpc.RpcError`: `reason`, `domain` and `metadata`."""
    wire = importlib.import_module("amp.gateway.wire.v1.status_pb2")
    status = wire.Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"])
    return wire.ErrorInfo.FromString(status.details[0].value)
