"""The fleet's alerts, under `promtool test rules`. Each case is three hours, a sample a minute, of
what one or two replicas would export."""

import re

import pytest
import yaml
from harness import SOURCE_DIR
from harness.tools import run, tool

RULES = SOURCE_DIR / "deploy/prometheus/alerts.yml"
MINUTES = 180
DATASET = 'controller="eu",namespace="acme",dataset="acme/eth",manifest_hash="abc"'
WELL = {"OK", "COMPLETE", "SYNCING", "FRESHNESS_UNKNOWN", "UNKNOWN"}


def replica(
    instance="a",
    *,
    status=lambda minute: "RUNNING",
    health=lambda minute: "OK",
    in_use=True,
    advanced=lambda minute: minute,
    failures=lambda minute: 0,
    live=lambda minute: 1,
    held=1,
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

    def one_of(name, labels, label, value):
        for each in sorted({value(minute) for minute in range(MINUTES + 1)}):
            is_it = lambda m, each=each: value(m) == each or None
            yield series(name, f'{labels},{label}="{each}"', is_it, cut_off)

    read = min(cut_off, table_cut_off)
    table, job = f'{DATASET},table="logs"', f'{DATASET},job_id="7"'
    worker = 'controller="eu",worker="w1"'
    listing = "fleet_last_listing_timestamp_seconds"
    return [
        series(listing, 'controller="eu",kind="jobs"', lambda m: m * 60, cut_off),
        series(listing, 'controller="eu",kind="workers"', lambda m: m * 60, cut_off),
        series(listing, 'controller="eu",kind="datasets"', lambda m: m * 60, cut_off),
        series("dataset_trouble", DATASET, lambda m: in_use and health(m) not in WELL, cut_off),
        series("fleet_series_dropped", "", lambda m: dropped),
        series("table_last_reading_timestamp_seconds", table, lambda m: m * 60, read),
        series(
            "table_last_advance_timestamp_seconds",
            table,
            lambda m: max(advanced(m), started) * 60,
            read,
        ),
        series("job_last_reading_timestamp_seconds", job, lambda m: m * 60, read),
        series("job_failures", job, failures, cut_off),
        series("worker_live", worker, live, cut_off),
        series("worker_jobs", worker, lambda m: held),
        *one_of("job_status", job, "status", status),
        *one_of("dataset_health", f'{DATASET},in_use="{str(in_use).lower()}"', "health", health),
    ]


def stale_when_gone(values):
    last = None
    for value in values:
        yield str(int(value)) if value is not None else "_" if last is None else "stale"
        last = value


def always(value):
    return lambda minute: value


def retried(minute):
    return "ERROR" if minute % 4 == 0 else "RUNNING"


def stale_from(start):
    return lambda minute: "STALE" if minute >= start else "OK"


STALLED = {"advanced": lambda m: min(m, 60)}
BACKFILL = {"advanced": lambda m: m - m % 10}
FATAL = {"status": always("FATAL"), "health": always("FAILED")}

# What the replicas see, and the one alert that must come of it and then stay.
CASES = {
    "following the chain": (replica() + replica("b"), None),
    "a backfill, which a new replica does not yet see gaining": (
        replica(**BACKFILL, health=always("SYNCING"))
        + replica("b", started=91, **BACKFILL, health=lambda m: "STALE" if m < 101 else "SYNCING"),
        None,
    ),
    "a running reader of a source that has ended": (
        replica(**STALLED, health=always("COMPLETE")),
        None,
    ),
    "a stall": (
        replica(**STALLED, health=stale_from(90)) + replica("b", started=170, **STALLED),
        "AmpTableStalled",
    ),
    "a wedged reader": (
        replica(**STALLED, health=lambda m: "WEDGED" if m > 60 else "OK"),
        "AmpTableStalled",
    ),
    "a steady lag": (
        replica(health=stale_from(0)) + replica("b", health=stale_from(0), started=170),
        "AmpTableLagging",
    ),
    "a deleted dependency": (replica(health=always("DEPENDENCY_DELETED")), "AmpQueriesFail"),
    "no tables because the job is fatal": (
        replica(status=always("FATAL"), health=always("NO_TABLES")),
        "AmpQueriesFail",
    ),
    "a stopped job": (
        replica(status=always("STOPPED"), health=always("STOPPED"), **STALLED),
        "AmpDatasetFrozen",
    ),
    "another team's source": (
        replica(health=always("SOURCE_TROUBLE"), **STALLED),
        "AmpSourceInTrouble",
    ),
    "no verdict": (replica(health=lambda m: "UNKNOWN" if m > 60 else "OK"), "AmpReadingsStale"),
    "one failure": (
        replica(status=lambda m: "ERROR" if m == 9 else "RUNNING", failures=lambda m: m >= 9),
        None,
    ),
    "a fatal job": (replica(**FATAL) + replica("b", **FATAL), "AmpJobFailing"),
    "a superseded version's fatal job": (replica(**FATAL, in_use=False), None),
    "a job that keeps being retried": (
        replica(status=retried, failures=lambda m: m // 4),
        "AmpJobFailing",
    ),
    "the same of a superseded version": (
        replica(status=retried, failures=lambda m: m // 4, in_use=False),
        None,
    ),
    "a dead worker with no jobs": (replica(live=lambda m: 0, held=0), None),
    "a worker that restarts": (replica(live=lambda m: m % 30 != 0), None),
    "a dead worker, which a replica that is cut off thinks live": (
        replica(live=lambda m: m < 60) + replica("b", cut_off=30),
        "AmpWorkerDead",
    ),
    "one replica cut off while all seemed wrong": (
        replica() + replica("b", cut_off=4, **FATAL, live=lambda m: 0),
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


def test_every_health_that_is_trouble_has_an_alert():
    proto = (SOURCE_DIR / "proto/amp/gateway/v1/fleet_service.proto").read_text()
    names = set(re.findall(r"^  HEALTH_(\w+)", proto, re.MULTILINE)) - WELL
    matched = re.findall(r'health=~?"([A-Z_|]+)"', RULES.read_text())
    # AmpWorkerDead goes by the worker.
    assert names - set("|".join(matched).split("|")) == {"UNSPECIFIED", "WORKER_DEAD"}


@pytest.mark.parametrize("case", CASES)
def test_what_fires(case, tmp_path):
    series, alert = CASES[case]
    once = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    firing = 'ALERTS{alertstate="firing",alertname!="AmpGatewayAbsent"}'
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
    labels = {"controller": "eu", "namespace": "acme", "dataset": "acme/eth", "job_id": "1"}
    labels |= job["descriptor"]
    for rule in fleet_alerts().values():
        (command,) = re.findall("`ampgw (.+?)`", rule["annotations"]["summary"])
        ampgw.run(re.sub(r"{{ \$labels\.(\w+) }}", lambda found: labels[found[1]], command))
