"""Tests wait for a condition, never for a time."""

import time


def wait_until(condition, what="the condition", timeout=20):
    """Returns the first true value of `condition()`. `what` may be a function, for late text."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(0.01)
    return value
