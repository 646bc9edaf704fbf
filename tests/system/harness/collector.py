"""A collector of OTLP/HTTP that decodes with OpenTelemetry's own published protos."""

import contextlib
import http.server

from .tools import package, serve_http
from .waiting import wait_until


def trace_service():
    return package("opentelemetry.proto.collector.trace.v1.trace_service_pb2")


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


class Collector:
    """`exports` holds the path, the headers and the decoded body of each request."""

    def __init__(self):
        self.service = trace_service()
        self.response = self.service.ExportTraceServiceResponse()
        self.exports = []
        self.url = None

    def spans(self):
        return [
            span
            for _, _, request in self.exports
            for resource in request.resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
        ]

    def wait_for(self, rpc, count=1):
        """The spans of that RPC, once there are so many."""

        def found():
            spans = [span for span in self.spans() if span.name.endswith(f"/{rpc}")]
            return len(spans) >= count and spans

        return wait_until(found, lambda: f"{count} of {rpc} in {self.spans()}")

    @contextlib.contextmanager
    def serving(self):
        collector = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                request = collector.service.ExportTraceServiceRequest.FromString(body)
                # A wrong field number or wire type would be kept as an unknown field.
                request.DiscardUnknownFields()
                assert request.ByteSize() == len(body)
                assert self.headers["Content-Type"] == "application/x-protobuf"
                collector.exports.append((self.path, self.headers, request))
                reply = collector.response.SerializeToString()
                self.send_response(200)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

        with serve_http(Handler) as address:
            self.url = f"http://{address}"
            yield self
