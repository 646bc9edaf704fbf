"""Runs the `ampgw` command, in pipes or on a pseudo-terminal."""

import contextlib
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import threading

from .paths import BIN_DIR
from .waiting import wait_until

COLOUR = re.compile(r"\x1b\[\d+m")


def clean_environment(**extra):
    """This process's, without what would change how `ampgw` connects or draws."""
    ignored = ("AMPGW_", "NO_COLOR", "grpc_proxy")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
    return {**kept, "TERM": "xterm", **extra}


class Output:
    """Collects what a descriptor gives, then closes it."""

    def __init__(self, descriptor):
        self._bytes = b""
        self.reader = threading.Thread(target=self._read, args=[descriptor], daemon=True)
        self.reader.start()

    def _read(self, descriptor):
        with contextlib.suppress(OSError):  # A terminal ends with EIO.
            while chunk := os.read(descriptor, 65536):
                self._bytes += chunk
        os.close(descriptor)

    @property
    def text(self):
        return self._bytes.decode(errors="replace")

    def objects(self):
        """The complete lines so far, as JSON."""
        return [json.loads(line) for line in self.text.split("\n")[:-1]]

    def expect(self, text):
        wait_until(lambda: text in self.text, lambda: f"{text!r} in {self.text!r}")


def screen(output):
    """The lines that are left once the terminal has obeyed each "up N lines and erase"."""
    first, *rest = re.split(r"\r\x1b\[(\d+)A\x1b\[J", COLOUR.sub("", output.text))
    lines = first.splitlines()
    for count, text in zip(rest[::2], rest[1::2]):
        lines = lines[: -int(count)] + text.splitlines()
    return lines


class Running:
    """A command in progress. With `columns` it has a terminal, and `err` is `out`."""

    def __init__(self, command, env, columns):
        self.terminal = None
        if columns:
            self.terminal, child = pty.openpty()
            fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
            # As its controlling terminal, so that a typed Ctrl-C is a signal.
            command = ["setsid", "--ctty", "env", "--default-signal=INT", *command]
            self.process = subprocess.Popen(
                command, stdin=child, stdout=child, stderr=child, env=env
            )
            os.close(child)
            self.out = self.err = Output(self.terminal)
            return
        (out, child_out), (err, child_err) = os.pipe(), os.pipe()
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=child_out, stderr=child_err, env=env
        )
        os.close(child_out)
        os.close(child_err)
        self.out, self.err = Output(out), Output(err)

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def wait(self, timeout=30):
        """Gives the exit status, once all output is in."""
        status = self.process.wait(timeout)
        self.out.reader.join()
        self.err.reader.join()
        return status


class Ampgw:
    """`ampgw` against one address. A `line` is split at spaces; further words are not."""

    def __init__(self, address, timeout=30):
        self._address = address
        self._timeout = timeout
        self._started = []

    def command(self, line, *words):
        return [BIN_DIR / "ampgw", "--gateway", self._address, *line.split(), *words]

    def start(self, line, *words, columns=None, **env):
        running = Running(self.command(line, *words), clean_environment(**env), columns)
        self._started.append(running.process)
        return running

    def run(self, line, *words, status=0, **options):
        """Runs to the end, and checks the exit status."""
        running = self.start(line, *words, **options)
        try:
            ended = running.wait(self._timeout)
        except subprocess.TimeoutExpired:
            ended = f"still running after {self._timeout} s"
        assert ended == status, f"{line}: {ended}\n{running.out.text}\n{running.err.text}"
        return running

    def text(self, line, *words):
        return self.run(line, *words).out.text

    def json(self, line, *words):
        return json.loads(self.text(line, *words, "--json"))

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
