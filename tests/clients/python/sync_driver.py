"""The driver of the blocking Python client."""

import os
import threading
from typing import Any

import amp_gateway
from driver_protocol import METHOD, OPTIONS, REQUEST, SPEC, WAIT, reporting_errors, say, show


def cancel_at_end_of_input(watch: amp_gateway.Watch[Any]) -> None:
    os.read(0, 1)
    watch.cancel()


def run(gateway: amp_gateway.Gateway) -> str:
    method = getattr(gateway, METHOD)
    match SPEC["op"]:
        case "call":
            show(method(REQUEST))
        case "list":
            for row in method(REQUEST):
                show(row)
        case "watch":
            watch = method(REQUEST)
            threading.Thread(target=cancel_at_end_of_input, args=[watch], daemon=True).start()
            for response in watch:
                show(response, token=watch.resume_token)
            return "cancelled" if watch.cancelled else "ok"
        case "deploy_and_wait":
            show(gateway.deploy_and_wait(REQUEST, WAIT))
        case "apply_project":
            gateway.apply_project(REQUEST, on_response=show)
    return "ok"


with reporting_errors(), amp_gateway.connect(SPEC["target"], **OPTIONS) as connected:
    say(end=run(connected))
