"""Standard error is a pipe that nobody reads, or a file that cannot grow."""

import contextlib
import os
import re
import resource
import signal

import grpc
import pytest
from harness import error_info, wait_until
from harness.operated import SERVING, OperatedGateway, add_job, controller, fails_with, health

DROPPED = 'ampgw_log_lines_dropped_total{{kind="{}"}}'


class PipedGateway(OperatedGateway):
    """Its log goes to a named pipe, which is read only by `read_log`."""

    def __init__(self, log_path, *args):
        os.mkfifo(log_path)
        self._text, self._started = b"", False
        self._log_path = log_path
        self.open_log()
        super().__init__(log_path, *args)
        self._started = True

    def open_log(self):
        self._reader = os.open(self._log_path, os.O_RDONLY | os.O_NONBLOCK)

    def close_log(self):
        os.close(self._reader)

    def read_log(self):
        with contextlib.suppress(BlockingIOError):
            while block := os.read(self._reader, 1 << 20):
                self._text += block
        return self._text.decode()

    def log(self):
        return self._text.decode() if self._started else self.read_log()

    def __exit__(self, *_):
        super().__exit__()
        self.close_log()


@pytest.fixture
def piped(start_server, sim):
    return start_server(PipedGateway, controller("eu", sim), "--log-level", "debug")


def write(gateway):
    """Leaves a long audit line. Says whether it was let through."""
    try:
        gateway.call("StopJob", job={"id": 404}, metadata=[("x-request-id", "r" * 200)])
    except grpc.RpcError as error:
        reason = error_info(error).reason
        expected = {"JOB_NOT_FOUND": "NOT_FOUND", "AUDIT_LOG_BLOCKED": "UNAVAILABLE"}
        assert error.code().name == expected[reason]
        return reason == "JOB_NOT_FOUND"
    pytest.fail("there is no such job")


def write_until_refused(gateway):
    return next(count for count in range(5000) if not write(gateway))


def test_reads_go_on_and_writes_wait_for_the_reader(piped, sim):
    job = add_job(sim)
    stream = piped.call("WatchJob", job={"id": job})
    next(stream)
    taken = write_until_refused(piped)

    with fails_with("UNAVAILABLE", "audit"):
        piped.call("StopJob", job={"id": job})
    assert piped.metric(DROPPED.format("audit")) == 2
    assert piped.call("GetJob", job={"id": job}).job.status_text == "RUNNING"
    assert health(piped.channel) == SERVING
    sim.control("POST", f"/jobs/{job}/transition", status="COMPLETED")
    assert list(stream)[-1].job.status_text == "COMPLETED"

    wait_until(lambda: re.search("dropped log lines .*count=2\n", piped.read_log()))
    assert len(re.findall("audit .*JOB_NOT_FOUND", piped.log())) == taken
    assert write(piped)


def test_a_full_pipe_cannot_hold_the_exit_up(piped):
    write_until_refused(piped)
    assert piped.stop() == 0


def test_a_late_reader_gets_the_last_lines(piped):
    taken = write_until_refused(piped)
    piped.process.send_signal(signal.SIGTERM)
    wait_until(lambda: "info stopped\n" in piped.read_log())
    assert len(re.findall("audit .*JOB_NOT_FOUND", piped.log())) == taken


def test_ordinary_lines_are_dropped_without_stopping_writes(piped, sim):
    # Each refused reload logs the unknown key.
    piped.config_path.write_text(controller("eu", sim) + "k" * 300_000 + " = 1")

    def dropped():
        piped.process.send_signal(signal.SIGHUP)
        return piped.metric(DROPPED.format("other"))

    wait_until(dropped)
    assert write(piped)
    wait_until(lambda: re.search("audit .*JOB_NOT_FOUND", piped.read_log()))


def test_a_reader_that_leaves_and_comes_back(piped):
    piped.close_log()
    taken = write_until_refused(piped)
    piped.open_log()
    wait_until(lambda: "AUDIT_LOG_BLOCKED" in piped.read_log())
    assert len(re.findall("audit .*JOB_NOT_FOUND", piped.log())) == taken
    assert write(piped)


def test_a_log_file_that_cannot_grow(start_server, sim):
    gateway = start_server(OperatedGateway, controller("eu", sim))
    pid, size = gateway.process.pid, resource.RLIMIT_FSIZE
    before = resource.prlimit(pid, size)
    resource.prlimit(pid, size, (len(gateway.log()) + 10, before[1]))
    assert write_until_refused(gateway) == 1
    assert gateway.call("ListWorkers").workers
    resource.prlimit(pid, size, before)
    wait_until(lambda: "AUDIT_LOG_BLOCKED" in gateway.log())
    assert re.search(r"^\S+Z info audit .*JOB_NOT_FOUND", gateway.log(), re.MULTILINE)
    assert write(gateway)
