"""Posts each failure of a job to a webhook, and misses none across restarts."""

# A response's failures go into an outbox in the same transaction as its resume token, so a crash
# keeps both or neither. A crash just after a post repeats it, with the same Idempotency-Key.

import argparse
import contextlib
import http.client
import json
import sqlite3
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import amp_gateway
from amp_gateway import v1

FAILED = (v1.JOB_STATUS_ERROR, v1.JOB_STATUS_FATAL)
CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
SCHEMA = """
CREATE TABLE IF NOT EXISTS position (id INTEGER PRIMARY KEY CHECK (id = 1), token TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS outbox (key TEXT PRIMARY KEY, body TEXT NOT NULL, posted_at TEXT);
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("webhook", type=urlsplit, help="the URL that gets each failure as JSON")
    add("--gateway", default="127.0.0.1:1620", help="the gateway's HOST:PORT")
    add("--token-file", type=Path, help="holds the bearer token")
    add("--namespace", default="", help="only this namespace's jobs")
    add("--database", type=Path, default="notifier.db", help="keeps the position and the outbox")
    add("--retry-interval", type=float, default=5, help="seconds before a failed post is repeated")
    args = parser.parse_args()
    if args.webhook.scheme not in CONNECTIONS or not args.webhook.hostname:
        parser.error("the webhook must be an http or https URL")
    return args


def failures(change: v1.JobChange) -> Iterator[tuple[str, str]]:
    """The key and the body of each."""
    job = change.job
    events = [event for event in change.events if event.status in FAILED]
    # A job that runs out of attempts can turn FATAL with no event.
    turned_fatal = job.status == v1.JOB_STATUS_FATAL and change.previous_status != job.status
    if turned_fatal and not change.deleted and not any(e.status == job.status for e in events):
        events.append(v1.JobEvent(status_text="FATAL", created_at=job.updated_at, error=job.error))
    for event in events:
        at = event.created_at.ToJsonString()
        body = {"controller": job.controller, "job": job.id, "dataset": job.dataset, "at": at}
        body |= {"status": event.status_text, "error": event.error.summary}
        # Ids start again in a new database, so the key has the time too.
        yield f"{job.controller}/{job.id}/{event.id}/{at}", json.dumps(body)


def follow(args: argparse.Namespace, database: sqlite3.Connection, wake: threading.Event) -> None:
    (token,) = database.execute("SELECT token FROM position").fetchone() or ("",)
    with amp_gateway.connect(args.gateway, token_file=args.token_file) as gateway:
        watch = gateway.watch_jobs(namespace=args.namespace, resume_token=token)
        for response in watch:
            found = [failure for change in response.changes for failure in failures(change)]
            with database:  # One transaction.
                # After a resume an event can come again, so posted ones stay for a week.
                database.executemany("INSERT OR IGNORE INTO outbox VALUES (?, ?, NULL)", found)
                database.execute("DELETE FROM outbox WHERE posted_at < datetime('now', '-7 days')")
                database.execute("REPLACE INTO position VALUES (1, ?)", [watch.resume_token])
            if found:
                wake.set()


def post(url: SplitResult, key: str, body: str) -> None:
    path = url._replace(scheme="", netloc="", fragment="").geturl() or "/"
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    with contextlib.closing(CONNECTIONS[url.scheme](url.netloc, timeout=10)) as connection:
        connection.request("POST", path, body, headers)
        if not 200 <= (status := connection.getresponse().status) < 300:
            raise http.client.HTTPException(f"HTTP {status}")


def deliver(args: argparse.Namespace, wake: threading.Event) -> None:
    """Posts the outbox in order. It has a thread, so that a slow webhook never stalls the watch."""
    database = sqlite3.connect(args.database)
    waiting = "SELECT key, body FROM outbox WHERE posted_at IS NULL ORDER BY rowid"
    mark_posted = "UPDATE outbox SET posted_at = datetime('now') WHERE key = ?"
    while True:
        wake.clear()
        try:
            for key, body in database.execute(waiting).fetchall():
                post(args.webhook, key, body)
                with database:
                    database.execute(mark_posted, [key])
        except (OSError, http.client.HTTPException, sqlite3.Error) as error:
            print(f"a post failed, and will be repeated: {error}", file=sys.stderr)
        wake.wait(args.retry_interval)


def main() -> None:
    args, wake = parse_arguments(), threading.Event()
    try:
        database = sqlite3.connect(args.database)
        database.executescript(SCHEMA)
        threading.Thread(target=deliver, args=[args, wake], daemon=True).start()
        follow(args, database, wake)
    except (amp_gateway.GatewayError, sqlite3.Error, OSError, ValueError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
