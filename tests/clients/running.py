"""Runs the drivers of all clients side by side, and reads what they print."""

import json
import os
import subprocess

from harness import wait_until
from harness.ampgw import Output, clean_environment

# Many drivers start at once, on few cores.
PATIENCE = 60
OK = {"end": "ok"}
CANCELLED = {"end": "cancelled"}


def error(code, reason="", controller="", retry_delay_ms=0, outcome_unknown=False):
    """The last line of a driver whose call failed."""
    return {
        "end": "error",
        "code": code,
        "reason": reason,
        "controller": controller,
        "retry_delay_ms": retry_delay_ms,
        "outcome_unknown": outcome_unknown,
    }


class Run:
    """One client's driver, doing one thing."""

    def __init__(self, client, command, spec):
        self.client = client
        self._what = f"{client} {spec.get('method', spec['op'])}"
        (out, child_out), (err, child_err) = os.pipe(), os.pipe()
        self.process = subprocess.Popen(
            [*command, json.dumps(spec)],
            stdin=subprocess.PIPE,
            stdout=child_out,
            stderr=child_err,
            env=clean_environment(),
        )
        os.close(child_out)
        os.close(child_err)
        self._out, self._err = Output(out), Output(err)

    def __repr__(self):
        return self._what

    @property
    def lines(self):
        return self.lines_with("message")

    def lines_with(self, key):
        return [line for line in self._out.objects() if key in line]

    @property
    def messages(self):
        return [line["message"] for line in self.lines]

    def all(self, field):
        """A repeated field, joined over the messages."""
        return [each for message in self.messages for each in message.get(field, [])]

    def expect(self, condition):
        """Waits until `condition(self)` holds."""

        def output():
            return f"{self}, which printed:\n{self._out.text[-3000:]}\n{self._err.text[-3000:]}"

        def holds():
            ended = not self._out.reader.is_alive()
            if condition(self):
                return True
            assert not ended, f"too early an end of {output()}"

        wait_until(holds, output, PATIENCE)

    def ask(self, reference, controller=""):
        """Gives a catalog's answer."""
        asked = len(self.lines_with("answer"))
        line = json.dumps({"reference": reference, "controller": controller})
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()
        self.expect(lambda _: len(self.lines_with("answer")) > asked)
        return self.lines_with("answer")[-1]

    def cancel(self):
        self.process.stdin.close()

    def end(self):
        """Waits for the last line, and gives it. A client must end quietly, and leave nothing."""
        self.expect(lambda _: any("end" in line for line in self._out.objects()))
        status = self.process.wait(timeout=PATIENCE)
        self._err.reader.join()
        assert status == 0, f"{self}: {self._err.text}"
        assert "Traceback" not in self._err.text, f"{self}: {self._err.text}"
        last = self._out.objects()[-1]
        if last["end"] == "error":
            return error("") | last
        return {key: value for key, value in last.items() if value}


class Group(list):
    """The same thing done by each client."""

    def expect(self, condition):
        for run in self:
            run.expect(condition)

    def cancel(self):
        for run in self:
            run.cancel()

    def each_gives(self, observe, expected):
        """Checks `observe(run)` of every client. A failure names the clients that differ."""
        observed = {run: observe(run) for run in self}
        wrong = "".join(f"\n{run}: {observed[run]}" for run in self if observed[run] != expected)
        assert not wrong, f"expected {expected}, but got from{wrong}"

    def each_ends(self, expected):
        self.each_gives(Run.end, expected)


class Clients:
    def __init__(self, commands):
        self._commands = commands
        self._started = []
        self.names = list(commands)

    def start(self, target, op, method, request, **options):
        """`target` and `request` may be functions of the client's name, to keep clients apart."""
        group = Group()
        for name, command in self._commands.items():
            server, fields = (each(name) if callable(each) else each for each in (target, request))
            spec = {"target": server.address, "op": op, "request": fields, **options}
            group.append(Run(name, command, spec | ({"method": method} if method else {})))
            self._started.append(group[-1])
        return group

    def close(self):
        for run in self._started:
            run.process.kill()
            run.process.wait()
            run.cancel()
