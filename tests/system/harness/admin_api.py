"""Calls to a controller, simulated or real, behind the gateway's back."""

import contextlib
import http.client
import json

from .paths import RAW_MANIFEST


def exchange(address, method, path, body=None, headers=None):
    """Gives the status and the text of one HTTP reply. It uses no proxy."""
    with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as link:
        link.request(method, path, body, {"Content-Type": "application/json", **(headers or {})})
        reply = link.getresponse()
        return reply.status, reply.read().decode()


class AdminApi:
    """For a class that has the controller's `address`."""

    @property
    def url(self):
        return f"http://{self.address}"

    def request(self, method, path, body=None, token=None):
        """Calls any route. Returns the JSON reply; raises unless 2xx."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        sent = None if body is None else json.dumps(body)
        status, text = exchange(self.address, method, path, sent, headers)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {status} {text}")
        return json.loads(text) if text else None

    def register(self, dataset="acme/eth@1.0.0", manifest=None):
        """Registers `manifest`, by default the example raw one."""
        namespace, name, version = dataset.replace("@", "/").split("/")
        manifest = manifest or json.loads(RAW_MANIFEST.read_text())
        body = {"namespace": namespace, "name": name, "version": version, "manifest": manifest}
        return self.request("POST", "/datasets", body)

    def deploy(self, dataset="acme/eth@1.0.0", **options):
        """Deploys with Amp's own `options`. Returns a job's id: in November, the composite's."""
        revision = dataset.replace("@", "/versions/")
        if self._has_deployment_routes():
            return self.request("POST", f"/materialized-datasets/{revision}", options)["id"]
        return self.request("POST", f"/datasets/{revision}/deploy", options)["job_id"]

    def jobs(self):
        """In any status, newest first."""
        return self.request("GET", "/jobs?status=all&limit=1000")["jobs"]

    def _has_deployment_routes(self):
        raise NotImplementedError
