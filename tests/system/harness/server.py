"""A child process that listens on a port."""

import os
import re
import signal
import subprocess

from .waiting import wait_until


class Server:
    """Runs `command` until it is stopped. Its stdout and stderr go to `log_path`."""

    def __init__(self, log_path, command, listen="127.0.0.1:0", env=None):
        self._log_path = log_path
        self._command = [str(word) for word in command]
        self._env = {**os.environ, **(env or {})}
        self.address = listen
        self.start()

    def start(self):
        """Returns once it listens. A stopped server comes back on the same port."""
        listen = ["--listen", self.address] if self.address else []
        with open(self._log_path, "wb") as log:
            self.process = subprocess.Popen(
                self._command + listen,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
            )
        try:
            self.address = wait_until(self._logged_address, lambda: f"a port:\n{self.log()}")
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status. A server that ignores the signal is killed, and is an error."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(timeout=20)
        finally:
            self.process.kill()
            self.process.wait()

    def restart(self, signal_number=signal.SIGTERM):
        self.stop(signal_number)
        self.start()

    def log(self):
        return self._log_path.read_text(errors="replace")

    def _logged_address(self):
        match = re.search(r"listening on (\S+:\d+)\D", self.log())
        if not match and self.process.poll() is not None:
            raise RuntimeError(f"{self._command[0]} ended at once:\n{self.log()}")
        return match and match[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A crash or a sanitizer's report fails the test. Only SIGKILL is taken as meant."""
        status = self.stop()
        print(f"--- {self._command[0]} at {self.address}\n{self.log()[-4000:]}")
        assert status in (0, -signal.SIGKILL), f"{self._command[0]} ended with status {status}"
