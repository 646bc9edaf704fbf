"""The fleet's alerts, under `promtool test rules`. Each case is three hours, a sample a minute, of
what one or two replicas would export."""

import re

import pytest
import yaml
from harness import SOURCE_DIR
from harness.tools import run, tool

RULES = SOURCE_DIR / "deploy/prometheus/alerts.yml"
MINUTES = 180
DATASET = 'controller="eu",dataset="acme/eth",manifest_hash="abc"'
DAY = 86_400


def replica(
    instance="a",
    *,
    status=lambda minute: "RUNNING",
    advanced=lambda minute: minute,
    lag=lambda minute: 20,
    failures=lambda minute: 0,
    live=lambda minute: 1,
    held=1,
    target=None,
    dropped=0,
    started=0,
    cut_off=MINUTES,
    table_cut_off=MINUTES,
):
    """`advanced` gives the minute of the table's last advance. From `cut_off` on, the replica cannot
    reach Amp; from `table_cut_off` on, it can only list."""

    def series(name, labels, value, until=MINUTES):
        values = (value(min(m, until)) if m >= started else None for m in range(MINUTES + 1))
        return {
            "series": f'ampgw_{name}{{instance="{instance}",{labels}}}',
            "values": " ".join(stale_when_gone(values)),
        }

    read = min(cut_off, table_cut_off)
    table, job = f'{DATASET},table="logs"', f'{DATASET},job_id="7"'
    worker = 'controller="eu",worker="w1"'
    listing = "fleet_last_listing_timestamp_seconds"
    return [
        series(listing, 'controller="eu",kind="jobs"', lambda m: m * 60, cut_off),
        series(listing, 'controller="eu",kind="workers"', lambda m: m * 60, cut_off),
        series("fleet_series_dropped", "", lambda m: dropped),
        series("table_last_reading_timestamp_seconds", table, lambda m: m * 60, read),
        series(
            "table_last_advance_timestamp_seconds",
            table,
            lambda m: max(advanced(m), started) * 60,
            read,
        ),
        series("table_block", table, lambda m: 1000),
        series("table_target_block", table, lambda m: target),
        series(
            "table_lag_seconds", table, lambda m: lag and lag(min(m, read)) + max(m - read, 0) * 60
        ),
        series("job_last_reading_timestamp_seconds", job, lambda m: m * 60, read),
        series("job_failures", job, failures, cut_off),
        series("worker_live", worker, live, cut_off),
        series("worker_jobs", worker, lambda m: held),
    ] + [
        series("job_status", f'{job},status="{s}"', lambda m, s=s: status(m) == s or None, cut_off)
        for s in sorted({status(minute) for minute in range(MINUTES + 1)})
    ]


def stale_when_gone(values):
    last = None
    for value in values:
        yield str(int(value)) if value is not None else "_" if last is None else "stale"
        last = value


def backfill(minute):
    """Every ten minutes it gains twenty of the chain's."""
    return 30 * DAY + minute * 60 - minute // 10 * 1200


def retried(minute):
    return "ERROR" if minute % 4 == 0 else "RUNNING"


STALLED = {"advanced": lambda m: min(m, 60), "lag": None}
BACKFILL = {"advanced": lambda m: m - m % 10, "lag": backfill}

# What the replicas see, and the one alert that must come of it and then stay.
CASES = {
    "following the chain": (replica() + replica("b"), None),
    "a backfill": (replica(**BACKFILL) + replica("b", started=95, **BACKFILL), None),
    "a backfill to a block": (replica(**BACKFILL, target=9999), None),
    "a backfill with no lag": (replica(advanced=BACKFILL["advanced"], lag=None), None),
    "a backfill deployed again": (
        replica(
            status=lambda m: "STOPPED" if m < 90 else "RUNNING",
            advanced=lambda m: 0 if m < 100 else m - m % 10,
            lag=lambda m: backfill(m - 90) if m >= 90 else 30 * DAY + (m - 90) * 60,
        ),
        None,
    ),
    "a completed job": (
        replica(status=lambda m: "COMPLETED", advanced=lambda m: 0, lag=lambda m: DAY + m * 60),
        None,
    ),
    "a table at its target": (replica(**STALLED, target=1000), None),
    "a stall": (replica(**STALLED) + replica("b", started=170, **STALLED), "AmpTableStalled"),
    "a steady lag": (
        replica(lag=lambda m: 3600 + m % 7 * 60) + replica("b", lag=lambda m: 3630, started=170),
        "AmpTableLagging",
    ),
    "a growing lag": (replica(lag=lambda m: m * 30), "AmpTableLagging"),
    "one failure": (
        replica(status=lambda m: "ERROR" if m == 9 else "RUNNING", failures=lambda m: m >= 9),
        None,
    ),
    "a fatal job": (
        replica(status=lambda m: "FATAL") + replica("b", status=lambda m: "FATAL"),
        "AmpJobFailing",
    ),
    "a job that keeps being retried": (
        replica(status=retried, failures=lambda m: m // 4),
        "AmpJobFailing",
    ),
    "a dead worker with no jobs": (replica(live=lambda m: 0, held=0), None),
    "a worker that restarts": (replica(live=lambda m: m % 30 != 0), None),
    "a dead worker, which a replica that is cut off thinks live": (
        replica(live=lambda m: m < 60) + replica("b", cut_off=30),
        "AmpWorkerDead",
    ),
    "one replica cut off while all seemed wrong": (
        replica() + replica("b", cut_off=5, status=lambda m: "ERROR", live=lambda m: 0),
        None,
    ),
    "every replica cut off": (replica(cut_off=30) + replica("b", cut_off=40), "AmpReadingsStale"),
    "progress that cannot be read": (replica(table_cut_off=30), "AmpReadingsStale"),
    "the cap": (replica(dropped=5) + replica("b", dropped=5), "AmpFleetSeriesDropped"),
}


def fleet_alerts():
    (group,) = [g for g in yaml.safe_load(RULES.read_text())["groups"] if g["name"] == "amp-fleet"]
    return {rule["alert"]: rule for rule in group["rules"] if "alert" in rule}


def test_every_alert_has_a_case():
    assert {alert for _, alert in CASES.values()} == {None, *fleet_alerts()}


@pytest.mark.parametrize("case", CASES)
def test_what_fires(case, tmp_path):
    series, alert = CASES[case]
    once = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    firing = 'ALERTS{alertstate="firing"}'
    queries = [
        f"count by (alertname) ({each})" for each in (firing, f"last_over_time({firing}[3h])")
    ]
    checks = [{"expr": each, "eval_time": f"{MINUTES}m", "exp_samples": once} for each in queries]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "case.yml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "tests": [test]})
    )
    run(tool("promtool"), "test", "rules", tmp_path / "case.yml")


def test_each_alert_names_a_command_that_runs(ampgw, sim):
    sim.register()
    ampgw.run("datasets deploy acme/eth@1.0.0 --end-block 10 --wait")
    job = sim.request("GET", "/jobs/1")
    labels = {"controller": "eu", "dataset": "acme/eth", "job_id": "1", **job["descriptor"]}
    for rule in fleet_alerts().values():
        (command,) = re.findall("`ampgw (.+?)`", rule["annotations"]["summary"])
        ampgw.run(re.sub(r"{{ \$labels\.(\w+) }}", lambda found: labels[found[1]], command))
