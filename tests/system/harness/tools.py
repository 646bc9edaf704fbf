"""Programs and servers that tests run beside ours."""

import contextlib
import http.server
import importlib
import os
import re
import shutil
import subprocess
import sys
import threading

import pytest

from .paths import BUILD_DIR, SOURCE_DIR

_CMAKE_CACHE = (BUILD_DIR / "CMakeCache.txt").read_text()
SANITIZED = bool(re.search("^AMPGW_SANITIZE:BOOL=(ON|TRUE)", _CMAKE_CACHE, re.MULTILINE))
DEBIAN_TOOLCHAIN = "conda-forge.cmake" not in _CMAKE_CACHE


def tool(name):
    """Its path. Without it the test is skipped, or fails in CI."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not on PATH")
    return path


def package(name):
    """A module that scripts/test installs. Without it the test is skipped, or fails in CI."""
    folder = str(SOURCE_DIR / ".tools/python")
    if folder not in sys.path:
        sys.path.append(folder)
    return (importlib.import_module if os.environ.get("CI") == "true" else pytest.importorskip)(
        name
    )


def run(*command, status=0, **options):
    """Runs to the end, checks the exit status, and gives stdout followed by stderr."""
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=240, check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


class NoWorkers(http.server.BaseHTTPRequestHandler):
    """A controller that has no workers."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "15")
        self.end_headers()
        self.wfile.write(b'{"workers": []}')


@contextlib.contextmanager
def serve_http(handler, tls=None):
    """Gives the address of a server that uses `handler`, and perhaps an `ssl.SSLContext`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
