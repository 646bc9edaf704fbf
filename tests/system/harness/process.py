"""A child process that runs until it is stopped."""

import os
import signal
import subprocess

from .waiting import wait_until


class Process:
    """Its stdout and stderr go to `log_path`. A subclass says when it is ready."""

    def __init__(self, log_path, command, env=None):
        self._log_path = log_path
        self._command = [str(word) for word in command]
        self._env = {**os.environ, **(env or {})}
        self.start()

    def start(self):
        """Returns once it is ready."""
        with open(self._log_path, "wb") as log:
            self.process = subprocess.Popen(
                self._command + self._more_arguments(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
            )
        try:
            wait_until(self._has_started, lambda: f"{self._command} to start:\n{self.log()}")
        except BaseException:
            self.kill()
            raise

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status. A process that ignores the signal is killed, and is an error."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(timeout=20)
        finally:
            self.process.kill()
            self.process.wait()

    def kill(self):
        """Ends it at once."""
        self.stop(signal.SIGKILL)

    def restart(self, signal_number=signal.SIGTERM):
        self.stop(signal_number)
        self.start()

    def log(self):
        return self._log_path.read_text(errors="replace")

    def _more_arguments(self):
        """Those that may differ at each start."""
        return []

    def _is_ready(self):
        raise NotImplementedError

    def _has_started(self):
        ready = self._is_ready()
        if not ready and self.process.poll() is not None:
            raise RuntimeError(f"{' '.join(self._command)} ended at once:\n{self.log()}")
        return ready
