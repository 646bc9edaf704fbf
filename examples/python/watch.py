"""WatchJob as one unbroken stream."""

import random
import sys
import threading
import time
from collections.abc import Callable, Iterator

import grpc
from amp.gateway.v1.job_service_pb2 import WatchJobRequest, WatchJobResponse
from amp.gateway.v1.job_service_pb2_grpc import JobServiceStub

FIRST_BACKOFF_SECONDS = 0.2
MAX_BACKOFF_SECONDS = 10.0
RESUMABLE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED)


def watch_job(
    connect: Callable[[], grpc.Channel], request: WatchJobRequest, heartbeat_timeout: float
) -> Iterator[WatchJobResponse]:
    """Yields each response until the job settles, across broken streams, so each event once.

    It keeps `request.resume_token` current.
    """
    backoff = FIRST_BACKOFF_SECONDS
    while True:
        try:
            # A new connection each time, since the last one may be dead without a sign.
            with connect() as channel:
                for response in watch_once(channel, request, heartbeat_timeout):
                    yield response
                    # Store it, to outlive this process too.
                    request.resume_token = response.resume_token
                    backoff = FIRST_BACKOFF_SECONDS
            return
        except TimeoutError:
            cause = "no heartbeat"
        except grpc.RpcError as error:
            if not resumable(error):
                raise
            cause = error.details()
        print(f"reconnecting: {cause}", file=sys.stderr)
        time.sleep(random.uniform(0, backoff))
        backoff = min(2 * backoff, MAX_BACKOFF_SECONDS)


def resumable(error: grpc.RpcError) -> bool:
    """The gateway's errors have details. INTERNAL with none is a proxy that lost its replica."""
    has_details = "grpc-status-details-bin" in dict(error.trailing_metadata() or ())
    return error.code() in RESUMABLE or (
        error.code() == grpc.StatusCode.INTERNAL and not has_details
    )


def watch_once(
    channel: grpc.Channel, request: WatchJobRequest, heartbeat_timeout: float
) -> Iterator[WatchJobResponse]:
    """Reads one stream. Silence raises TimeoutError."""
    stream = JobServiceStub(channel).WatchJob(request)
    while True:
        watchdog = threading.Timer(heartbeat_timeout, stream.cancel)
        watchdog.start()
        try:
            response = next(stream, None)
        except grpc.RpcError as error:
            if stream.cancelled():
                raise TimeoutError from error
            raise
        finally:
            watchdog.cancel()  # A slow consumer is not a silent gateway.
        if response is None:
            return
        yield response
