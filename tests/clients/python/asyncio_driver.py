"""The driver of the Python client for asyncio."""

import asyncio

from amp_gateway import aio
from driver_protocol import METHOD, OPTIONS, REQUEST, SPEC, WAIT, reporting_errors, say, show


async def run(gateway: aio.Gateway) -> str:
    method = getattr(gateway, METHOD)
    match SPEC["op"]:
        case "call":
            show(await method(REQUEST))
        case "list":
            async for row in method(REQUEST):
                show(row)
        case "watch":
            watch = method(REQUEST)
            asyncio.get_running_loop().add_reader(0, watch.cancel)
            async for response in watch:
                show(response, token=watch.resume_token)
            return "cancelled" if watch.cancelled else "ok"
        case "deploy_and_wait":
            show(await gateway.deploy_and_wait(REQUEST, WAIT))
        case "apply_project":
            await gateway.apply_project(REQUEST, on_response=show)
    return "ok"


async def main() -> None:
    async with aio.connect(SPEC["target"], **OPTIONS) as gateway:
        say(end=await run(gateway))


with reporting_errors():
    asyncio.run(main())
