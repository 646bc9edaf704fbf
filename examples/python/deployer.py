"""Registers a dataset, deploys it, and follows its job until it settles."""

# docs/other-languages.md says how to run it.

import argparse
import sys
import time
from pathlib import Path

import amp_gateway
from amp_gateway import v1

MANIFEST = Path(__file__).resolve().parent / "../manifests/eth.json"
WORKER_TIMEOUT_SECONDS = 60


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gateway", default="127.0.0.1:1620", help="the gateway's HOST:PORT")
    add("--token-file", type=Path, help="holds the bearer token")
    add("--controller", default="", help="needed when there are several")
    add("--dataset", default="acme/eth@1.0.0", help="namespace/name@version")
    add("--manifest", type=Path, default=MANIFEST)
    add("--end-block", type=int, default=1000, help="the last block to sync")
    add("--heartbeat-timeout", type=float, default=45, help="silent seconds that break a stream")
    return parser.parse_args()


def deploy(gateway: amp_gateway.Gateway, args: argparse.Namespace) -> v1.DeployDatasetResponse:
    deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
    while True:
        try:
            return gateway.deploy_dataset(
                dataset=args.dataset, controller=args.controller, end_block=args.end_block
            )
        except amp_gateway.GatewayError as error:
            # Branch on the reason, never on the message.
            if error.reason != "NO_LIVE_WORKER" or time.monotonic() > deadline:
                raise
        print("waiting for a worker", file=sys.stderr)
        time.sleep(1)


def report(response: v1.WatchJobResponse) -> None:
    for event in response.events:
        print(f"event {event.id} {event.status_text}", flush=True)
    for table in response.progress.tables:
        if table.HasField("current_block"):
            print(f"table {table.name} at block {table.current_block}", flush=True)
    if response.HasField("outage"):
        outage = response.outage
        print(f"controller {outage.controller} does not answer: {outage.message}", file=sys.stderr)


def run(gateway: amp_gateway.Gateway, args: argparse.Namespace) -> None:
    manifest = args.manifest.read_text(encoding="utf-8")
    gateway.register_dataset(
        dataset=args.dataset, controller=args.controller, manifest_json=manifest
    )
    deployed = deploy(gateway, args)
    if not deployed.HasField("sync_job"):
        sys.exit("deployed, but its job was not found: follow the dataset with watch_sync")

    job = v1.Job()
    for response in gateway.watch_job(
        job=deployed.sync_job,
        resume_token=deployed.resume_token,  # It leaves out the events of earlier runs.
        on_retry=lambda error, _: print(f"reconnecting: {error}", file=sys.stderr),
    ):
        report(response)
        if response.HasField("job"):
            job = response.job
    # A stream that ends means settled, which is not always success.
    if job.status != v1.JOB_STATUS_COMPLETED:
        sys.exit(f"the job ended {job.status_text} {job.error.summary}")
    print("completed")


def main() -> None:
    args = parse_arguments()
    try:
        with amp_gateway.connect(
            args.gateway, token_file=args.token_file, heartbeat_timeout=args.heartbeat_timeout
        ) as gateway:
            run(gateway, args)
    except amp_gateway.GatewayError as error:
        if error.reason:
            origin = f"domain={error.domain} controller={error.controller}"
            print(f"reason={error.reason} {origin}", file=sys.stderr)
        sys.exit(f"{error.code.name}: {error.message}")
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
