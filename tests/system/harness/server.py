"""One of our programs that listens on a port."""

import re
import signal

from .process import Process


class Server(Process):
    """It is ready once it listens. A stopped server comes back on the same port."""

    def __init__(self, log_path, command, listen="127.0.0.1:0", env=None):
        self.address = listen
        super().__init__(log_path, command, env)

    def _more_arguments(self):
        return ["--listen", self.address] if self.address else []

    def _is_ready(self):
        if match := re.search(r"listening on (\S+:\d+)\D", self.log()):
            self.address = match[1]
        return match

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A crash or a sanitizer's report fails the test. Only SIGKILL is taken as meant."""
        status = self.stop()
        print(f"--- {self._command[0]} at {self.address}\n{self.log()[-4000:]}")
        assert status in (0, -signal.SIGKILL), f"{self._command[0]} ended with status {status}"
