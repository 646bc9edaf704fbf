"""The three roles of `ampd`."""

import json
import re

from .daemon import Daemon
from .programs import ampd

# An unoptimised ampd overflows the default stack.
ENVIRONMENT = [f"RUST_MIN_STACK={64 << 20}", "NO_COLOR=1"]


class Service(Daemon):
    """`config` is Amp's configuration, with dotted keys. It is written beside the log."""

    def __init__(self, log_path, config, *arguments):
        self._config, self._config_path = config, log_path.with_suffix(".toml")
        # Amp reads AMP_* variables and proxies from its environment.
        command = ["env", "--ignore-environment", *ENVIRONMENT, ampd()]
        super().__init__(log_path, [*command, "--config", self._config_path, *arguments])

    def start(self):
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in self._config.items()]
        self._config_path.write_text("".join(lines))
        super().start()


class Listener(Service):
    """It takes a free port, and keeps it through restarts. `key` configures the address."""

    def __init__(self, log_path, config, key, *arguments):
        self._key = key
        super().__init__(log_path, config | {key: "127.0.0.1:0"}, *arguments)

    def _is_ready(self):
        if match := re.search(r"running at (\S+:\d+)\D", self.log()):
            self.address = self._config[self._key] = match[1]
        return match


class Worker(Service):
    """It is ready once the controller has a new heartbeat of it."""

    def __init__(self, log_path, config, node_id, controller):
        self._node_id, self._controller = node_id, controller
        super().__init__(log_path, config, "worker", "--node-id", node_id)

    def start(self):
        self._earlier_heartbeat = self._heartbeat()
        super().start()

    def _heartbeat(self):
        workers = self._controller.request("GET", "/workers")["workers"]
        return {each["node_id"]: each["heartbeat_at"] for each in workers}.get(self._node_id)

    def _is_ready(self):
        return self._heartbeat() != self._earlier_heartbeat
