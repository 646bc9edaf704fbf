"""One caller's latency while another floods the same controller."""

import dataclasses
from collections.abc import Iterator

from .load import Read, saturate
from .report import Figure, Result, Target
from .rig import Rig, wait_until
from .servers import Gateway, Sim

REPLY_MS = 20
# Far more than the 28 reads that a controller is sent at once.
FLOOD = 1000


def fairness(rig: Rig) -> Iterator[Result]:
    """GetJob, one at a time, while another caller keeps 1,000 in flight"""
    sim = Sim(rig)
    (job,) = sim.add_jobs(1)
    sim.control("POST", "faults", route="/jobs/*", delay_ms=REPLY_MS)
    token = rig.file("token", b"loud")
    config = f"""
        server.allow_anonymous = true
        callers.loud = {{ role = "reader", token_file = "{token}" }}"""
    gateway = Gateway(rig, {"eu": sim.port}, config)
    quiet = Read.of(gateway, "GetJob", job={"id": job})
    loud = dataclasses.replace(quiet, token="loud")
    size = FLOOD // rig.shrink

    def p99() -> float:
        return saturate(rig, quiet, 1, rig.seconds * 5).p99_seconds * 1e3

    def in_flight() -> float:
        return gateway.metric("ampgw_calls_in_flight")

    alone, flooded = [], []
    for _ in range(rig.rounds):
        alone.append(p99())
        flood = loud.start(rig, "saturate", f"--count={size}", "--connections=8", "--seconds=600")
        wait_until(lambda: in_flight() > size * 0.8, "the flood")
        flooded.append(p99())
        flood.check_running()
        flood.stop()
        wait_until(lambda: in_flight() == 0, "the flood's end")

    yield Figure(f"p99 alone, with replies of {REPLY_MS} ms", "ms", alone)
    yield Figure("p99 during the flood", "ms", flooded)
    ratios = [during / max(2 * base, base + REPLY_MS) for base, during in zip(alone, flooded)]
    yield Target("that / twice the p99 alone, or one reply more", "", ratios, at_most=1)
