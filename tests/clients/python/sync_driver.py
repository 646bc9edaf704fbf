"""The driver of the blocking Python client."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import amp_gateway
import driver_protocol as protocol
from driver_protocol import CALL, KEYWORDS, METHOD, REQUEST, SPEC, STREAM, WAIT, say, show


def cancel_at_end_of_input(watch: amp_gateway.Watch[Any]) -> None:
    for _ in protocol.input_lines():
        pass
    watch.cancel()


def follow(gateway: amp_gateway.Gateway) -> str:
    watch = getattr(gateway, METHOD)(REQUEST, **STREAM)
    threading.Thread(target=cancel_at_end_of_input, args=[watch], daemon=True).start()
    for response in watch:
        if SPEC["op"] == "watch":
            show(response, token=watch.resume_token)
        else:
            for request, told in protocol.reads_after(response):
                protocol.show_read(request, told, gateway.get_dataset(request, **CALL))
    return "cancelled" if watch.cancelled else "ok"


def call_many_times(method: Any) -> None:
    tally = protocol.Tally()

    def call(_: int) -> None:
        with tally.counting():
            method(REQUEST, **KEYWORDS)

    with ThreadPoolExecutor(SPEC["concurrency"]) as pool:
        list(pool.map(call, range(SPEC["count"])))
    tally.show()


def run(gateway: amp_gateway.Gateway) -> str:
    method = getattr(gateway, METHOD)
    match SPEC["op"]:
        case "call":
            show(method(REQUEST, **KEYWORDS))
        case "calls":
            call_many_times(method)
        case "list":
            for row in method(REQUEST, **CALL):
                show(row)
        case "watch" | "watch_and_read":
            return follow(gateway)
        case "deploy_and_wait":
            show(gateway.deploy_and_wait(REQUEST, WAIT, **STREAM))
        case "apply_project":
            gateway.apply_project(REQUEST, on_response=show, **STREAM)
        case "catalog":
            with gateway.catalog(REQUEST, on_change=protocol.show_change, **STREAM) as catalog:
                protocol.answer_lookups(catalog)
        case "time_lookups":
            with gateway.catalog(REQUEST, **STREAM) as catalog:
                protocol.time_lookups(catalog)
    return "ok"


with protocol.reporting_errors(), amp_gateway.connect(SPEC["target"], **protocol.OPTIONS) as client:
    say(end=run(client))
