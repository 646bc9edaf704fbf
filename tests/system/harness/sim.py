"""A running amp-sim. sim/README.md lists its controls."""

from .admin_api import AdminApi
from .paths import BIN_DIR
from .server import Server


class Sim(Server, AdminApi):
    def __init__(self, log_path, *args, api="2026-04", **options):
        super().__init__(log_path, [BIN_DIR / "amp-sim", "--api", api, *args], **options)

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

    def _has_deployment_routes(self):
        return self.control("GET", "/settings")["features"]["materialized_datasets"]
