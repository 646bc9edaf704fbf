"""A provider in front of the chain, which a test can break."""

import http.server
import threading

from harness.admin_api import exchange

from .installation import NETWORK


class Provider:
    """As a context manager, it is the provider that the workers use.

    `fault` is None, "hang" or an HTTP status. A request that hangs is dropped once the fault ends.
    """

    def __init__(self, amp):
        self._amp, self._fault, self._changed = amp, None, threading.Condition()
        provider = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                provider._answer(self)

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{self._server.server_port}"
        self._amp.request(
            "POST",
            "/providers",
            {"name": "chain", "kind": "evm-rpc", "network": NETWORK, "url": url},
        )
        for worker in self._amp.workers.values():
            worker.stop()
            worker.start()
        return self

    def __exit__(self, *_):
        self.set_fault(None)
        self._server.shutdown()
        self._server.server_close()

    def set_fault(self, fault):
        with self._changed:
            self._fault = fault
            self._changed.notify_all()

    def _answer(self, request):
        body = request.rfile.read(int(request.headers["Content-Length"])).decode()
        with self._changed:
            fault = self._fault
            self._changed.wait_for(lambda: self._fault != "hang")
        if fault == "hang":
            return
        status, text = (
            (fault, "") if fault else exchange(self._amp.chain.address, "POST", "/", body)
        )
        request.send_response(status)
        request.send_header("Content-Type", "application/json")
        request.send_header("Content-Length", str(len(text.encode())))
        request.end_headers()
        request.wfile.write(text.encode())
