"""Uses both forms of the client under `opentelemetry-instrument`, and prints each step's spans."""

import asyncio
import contextlib
import json
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import amp_gateway
from amp_gateway import GatewayError, aio
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

ADDRESS, MANIFEST = sys.argv[1], Path(sys.argv[2]).read_text()
ended = InMemorySpanExporter()
provider = trace.get_tracer_provider()
assert isinstance(provider, TracerProvider), "run this under opentelemetry-instrument"
provider.add_span_processor(SimpleSpanProcessor(ended))


@contextlib.contextmanager
def step(name: str) -> Iterator[None]:
    """Prints the RPCs whose spans began under the step's own, and have ended."""
    with trace.get_tracer(__name__).start_as_current_span(name) as own:
        yield
        assert trace.get_current_span() is own
    children = [
        span for span in ended.get_finished_spans() if span.parent == own.get_span_context()
    ]
    print(json.dumps([name, [span.name.rpartition("/")[2] for span in children]]), flush=True)


def blocking(gateway: amp_gateway.Gateway) -> None:
    gateway.register_dataset(dataset="acme/blocking@1.0.0", manifest_json=MANIFEST)
    with step("deploy_and_wait"):
        job = {"id": gateway.deploy_and_wait(dataset="acme/blocking@1.0.0", end_block=10).job.id}
    with step("wait"):
        assert gateway.wait_job(job=job).job.status_text == "COMPLETED"
    with step("error"), contextlib.suppress(GatewayError):
        gateway.wait_job(job={"id": 999})
    with step("cancel"), gateway.watch_jobs() as watch:
        own = trace.get_current_span()
        next(watch)
        assert trace.get_current_span() is own
        threading.Thread(target=watch.cancel).start()
        list(watch)
        assert watch.cancelled
    with step("leave"), gateway.watch_jobs() as watch:
        next(watch)
    with step("catalog"), gateway.catalog() as catalog:
        catalog.resolve("acme/blocking")


async def drain(watch: aio.Watch[Any]) -> None:
    async for _ in watch:
        pass


async def asynchronous() -> None:
    async with aio.connect(ADDRESS, heartbeat_timeout=600) as gateway:
        manifest = json.dumps(json.loads(MANIFEST) | {"start_block": 1})
        await gateway.register_dataset(dataset="acme/aio@1.0.0", manifest_json=manifest)
        with step("deploy_and_wait"):
            job = {
                "id": (await gateway.deploy_and_wait(dataset="acme/aio@1.0.0", end_block=10)).job.id
            }
        with step("wait"):
            assert (await gateway.wait_job(job=job)).job.status_text == "COMPLETED"
        with step("error"), contextlib.suppress(GatewayError):
            await gateway.wait_job(job={"id": 999})
        with step("cancel"):
            async with gateway.watch_jobs() as watch:
                await anext(watch)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(drain(watch), 0.01)
                asyncio.get_running_loop().call_soon(watch.cancel)
                await drain(watch)
                assert watch.cancelled
        with step("leave"):
            async with gateway.watch_jobs() as watch:
                await anext(watch)
        with step("catalog"):
            async with await gateway.catalog() as catalog:
                catalog.resolve("acme/aio")


with amp_gateway.connect(ADDRESS, heartbeat_timeout=600) as connected:
    blocking(connected)
asyncio.run(asynchronous())
