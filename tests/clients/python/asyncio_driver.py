"""The driver of the Python client for asyncio."""

import asyncio
from typing import Any

import driver_protocol as protocol
from amp_gateway import aio
from driver_protocol import CALL, KEYWORDS, METHOD, REQUEST, SPEC, STREAM, WAIT, say, show


async def follow(gateway: aio.Gateway) -> str:
    watch = getattr(gateway, METHOD)(REQUEST, **STREAM)
    asyncio.get_running_loop().add_reader(0, watch.cancel)
    async for response in watch:
        if SPEC["op"] == "watch":
            show(response, token=watch.resume_token)
        else:
            for request, told in protocol.reads_after(response):
                protocol.show_read(request, told, await gateway.get_dataset(request, **CALL))
    return "cancelled" if watch.cancelled else "ok"


async def call_many_times(method: Any) -> None:
    tally, turns = protocol.Tally(), iter(range(SPEC["count"]))

    async def work() -> None:
        for _ in turns:
            with tally.counting():
                await method(REQUEST, **KEYWORDS)

    await asyncio.gather(*(work() for _ in range(SPEC["concurrency"])))
    tally.show()


async def run(gateway: aio.Gateway) -> str:
    method = getattr(gateway, METHOD)
    match SPEC["op"]:
        case "call":
            show(await method(REQUEST, **KEYWORDS))
        case "calls":
            await call_many_times(method)
        case "list":
            async for row in method(REQUEST, **CALL):
                show(row)
        case "watch" | "watch_and_read":
            return await follow(gateway)
        case "deploy_and_wait":
            show(await gateway.deploy_and_wait(REQUEST, WAIT, **STREAM))
        case "apply_project":
            await gateway.apply_project(REQUEST, on_response=show, **STREAM)
        case "catalog":
            catalog = await gateway.catalog(REQUEST, on_change=protocol.show_change, **STREAM)
            async with catalog:
                await asyncio.to_thread(protocol.answer_lookups, catalog)
        case "time_lookups":
            async with await gateway.catalog(REQUEST, **STREAM) as catalog:
                protocol.time_lookups(catalog)
    return "ok"


async def main() -> None:
    async with aio.connect(SPEC["target"], **protocol.OPTIONS) as gateway:
        say(end=await run(gateway))


with protocol.reporting_errors():
    asyncio.run(main())
