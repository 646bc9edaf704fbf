"""Registers a dataset, deploys it, and follows its job until it settles."""

# docs/other-languages.md says how to generate the stubs and run it.

import argparse
import sys
import time
from pathlib import Path

import grpc
from amp.gateway.v1 import common_pb2, dataset_service_pb2_grpc
from amp.gateway.v1.dataset_service_pb2 import (
    DeployDatasetRequest,
    DeployDatasetResponse,
    RegisterDatasetRequest,
)
from amp.gateway.v1.job_service_pb2 import WatchJobRequest, WatchJobResponse
from google.rpc import error_details_pb2, status_pb2
from watch import watch_job

ROOT = Path(__file__).resolve().parent / "../.."
TIMEOUT_SECONDS = 60


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gateway", default="127.0.0.1:1620", help="the gateway's HOST:PORT")
    add("--controller", default="", help="needed when there are several")
    add("--dataset", default="acme/eth@1.0.0", help="namespace/name@version")
    add("--manifest", type=Path, default=ROOT / "examples/manifests/eth.json")
    add("--end-block", type=int, default=1000, help="the last block to sync")
    add("--service-config", type=Path, default=ROOT / "proto/service_config.json")
    add("--heartbeat-timeout", type=float, default=45, help="silent seconds that break a stream")
    return parser.parse_args()


def connect(args: argparse.Namespace) -> grpc.Channel:
    """Plaintext: for a gateway on another machine, use grpc.secure_channel."""
    options = [
        ("grpc.service_config", args.service_config.read_text(encoding="utf-8")),
        ("grpc.use_local_subchannel_pool", 1),  # A new channel is then a new connection.
    ]
    return grpc.insecure_channel(args.gateway, options)


def error_info(error: grpc.RpcError) -> error_details_pb2.ErrorInfo:
    """Empty for an error that did not come from the gateway, such as a broken connection."""
    info = error_details_pb2.ErrorInfo()
    trailer = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    for detail in status_pb2.Status.FromString(trailer).details:
        detail.Unpack(info)  # Does nothing to a detail of another type.
    return info


def register_and_deploy(channel: grpc.Channel, args: argparse.Namespace) -> DeployDatasetResponse:
    datasets = dataset_service_pb2_grpc.DatasetServiceStub(channel)
    target = {"dataset": args.dataset, "controller": args.controller}
    deadline = time.monotonic() + TIMEOUT_SECONDS

    manifest = args.manifest.read_text(encoding="utf-8")
    register = RegisterDatasetRequest(**target, manifest_json=manifest)
    datasets.RegisterDataset(register, timeout=TIMEOUT_SECONDS)

    deploy = DeployDatasetRequest(**target, end_block=args.end_block)
    while True:
        try:
            return datasets.DeployDataset(deploy, timeout=deadline - time.monotonic())
        except grpc.RpcError as error:
            # Branch on the reason, never on the message.
            if error_info(error).reason != "NO_LIVE_WORKER":
                raise
        print("waiting for a worker", file=sys.stderr)
        time.sleep(1)


def report(response: WatchJobResponse) -> None:
    for event in response.events:
        print(f"event {event.id} {event.status_text}", flush=True)
    for table in response.progress.tables:
        if table.HasField("current_block"):
            print(f"table {table.name} at block {table.current_block}", flush=True)
    if response.HasField("outage"):
        outage = response.outage
        print(f"controller {outage.controller} does not answer: {outage.message}", file=sys.stderr)


def run(args: argparse.Namespace) -> None:
    with connect(args) as channel:
        deployed = register_and_deploy(channel, args)
    if not deployed.HasField("sync_job"):
        sys.exit("deployed, but its job was not found: follow the dataset with WatchSync")

    # The deploy's token leaves out the events of earlier runs.
    request = WatchJobRequest(job=deployed.sync_job, resume_token=deployed.resume_token)
    job = common_pb2.Job()
    for response in watch_job(lambda: connect(args), request, args.heartbeat_timeout):
        report(response)
        if response.HasField("job"):
            job = response.job
    # A stream that ends OK means settled, which is not always success.
    if job.status != common_pb2.JOB_STATUS_COMPLETED:
        sys.exit(f"the job ended {job.status_text} {job.error.summary}")
    print("completed")


def main() -> None:
    try:
        run(parse_arguments())
    except grpc.RpcError as error:
        info = error_info(error)
        if info.reason:
            origin = f"domain={info.domain} controller={info.metadata.get('controller', '')}"
            print(f"reason={info.reason} {origin}", file=sys.stderr)
        sys.exit(f"{error.code().name}: {error.details()}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
