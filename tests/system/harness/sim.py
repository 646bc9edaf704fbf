"""A running amp-sim. sim/README.md lists its controls."""

import contextlib
import http.client
import json

from .paths import BIN_DIR, RAW_MANIFEST
from .server import Server


class Sim(Server):
    def __init__(self, log_path, *args, api="2026-04", **options):
        super().__init__(log_path, [BIN_DIR / "amp-sim", "--api", api, *args], **options)

    @property
    def url(self):
        return f"http://{self.address}"

    def request(self, method, path, body=None, token=None):
        """Calls any route behind the gateway's back. Returns the JSON reply; raises unless 2xx."""
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=20)) as link:
            link.request(method, path, None if body is None else json.dumps(body), headers)
            reply = link.getresponse()
            text = reply.read().decode()
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status} {text}")
        return json.loads(text) if text else None

    def control(self, method, path, /, **body):
        """`control("POST", "/jobs/1/transition", status="FATAL")` calls a route under /_sim."""
        return self.request(method, f"/_sim{path}", body if method in ("POST", "PUT") else None)

    def set(self, **settings):
        self.control("PUT", "/settings", **settings)

    def fault(self, **fault):
        self.control("POST", "/faults", **fault)

    def clear_faults(self):
        self.control("DELETE", "/faults")

    def request_counts(self):
        """By route, such as `GET /jobs/{id}`."""
        return self.control("GET", "/requests")["routes"]

    def register(self, dataset="acme/eth@1.0.0", manifest=None):
        """Registers `manifest`, by default the example raw one, without a gateway."""
        namespace, name, version = dataset.replace("@", "/").split("/")
        manifest = manifest or json.loads(RAW_MANIFEST.read_text())
        body = {"namespace": namespace, "name": name, "version": version, "manifest": manifest}
        return self.request("POST", "/datasets", body)

    def deploy(self, dataset="acme/eth@1.0.0", **options):
        """Deploys without a gateway, with Amp's own `options`. Returns the id that Amp gives."""
        path = f"/datasets/{dataset.replace('@', '/versions/')}/deploy"
        return self.request("POST", path, options)["job_id"]
