"""Metrics, logs, metadata and reflection."""

import calendar
import json
import re

import pytest
from cryptography import x509
from harness import SOURCE_DIR, wait_until
from harness.operated import OperatedGateway, add_job, bearer, caller, controller, fails_with
from harness.pki import Authority
from harness.tools import run, tool

TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture
def operated(start_server, sim):
    return start_server(OperatedGateway, controller("eu", sim), "--cache-ttl", "1h")


@pytest.fixture
def busy(operated, sim):
    """A gateway that has had reason to emit every metric."""
    sim.register()
    for _ in range(3):
        operated.call("GetDataset", dataset="acme/eth")
    stream = operated.call("WatchJob", job={"id": add_job(sim)})
    wait_until(lambda: "ampgw_poll_lag_seconds_count" in operated.metrics())
    wait_until(lambda: "ampgw_loop_delay_seconds_count" in operated.metrics())
    yield operated
    stream.cancel()


def names_in(text):
    return {re.sub("_(bucket|count|sum)$", "", name) for name in re.findall(r"ampgw_\w+", text)}


def test_metrics_count_what_happened(busy):
    assert busy.metric('ampgw_calls_total{code="OK",method="GetDataset"}') == 3
    assert busy.metric('ampgw_call_duration_seconds_count{code="OK",method="GetDataset"}') == 3
    assert busy.metric('ampgw_cache_lookups_total{result="hit"}') >= 2
    assert busy.metric("ampgw_cache_bytes") > 0
    assert busy.metric("ampgw_streams") == 1
    assert 'ampgw_amp_requests_total{controller="eu",route="GET /jobs/{id}' in busy.metrics()


@pytest.fixture
def every_metric(busy, sim, tmp_path):
    """What it exports with fleet metrics, and a caller at its limit."""
    job = sim.deploy(end_block="99")
    sim.control("POST", f"/jobs/{job}/transition", status="RUNNING")
    sim.control("PUT", f"/jobs/{job}/tables/*", ranges=[[0, 9]], lag_seconds=5)
    (tmp_path / "token").write_text("t")
    config = controller("eu", sim) + caller(
        "ci", "reader", 'token_file = "token"', "max_streams = 1"
    )
    assert busy.reload(config + '[fleet_metrics]\nenabled = true\ninterval = "1s"')
    stream = busy.call("WatchJobs", metadata=bearer("t"))
    next(stream)
    with fails_with("RESOURCE_EXHAUSTED"):
        next(busy.call("WatchJobs", metadata=bearer("t")))
    wanted = {
        "ampgw_table_block",
        "ampgw_job_failures",
        "ampgw_worker_live",
        "ampgw_dataset_health",
    }
    return wait_until(lambda: wanted <= names_in(text := busy.metrics()) and text)


@pytest.fixture
def secured(start_server, sim, tmp_path):
    """A gateway with TLS, and an issuer that cannot give keys."""
    Authority().issue("gateway").write(tmp_path)
    config = (
        '[tls]\ncertificate_file = "server.pem"\nkey_file = "server.key"\nreload_interval = "1s"\n'
    )
    config += f'[issuers.a]\nissuer = "{sim.url}"\naudience = "gw"\n' + controller("eu", sim)
    gateway = start_server(
        OperatedGateway, config + caller("ci", "none", 'issuer = "a"', 'claims.sub = "*"')
    )
    wait_until(lambda: "ampgw_tls_certificate_expiry" in gateway.metrics())
    return gateway


def test_the_expiry_follows_the_certificate_of_the_chain_that_ends_first(secured, tmp_path):
    def expect(pem):
        certificate = x509.load_pem_x509_certificate(pem)
        for name, time in (
            ("expiry", certificate.not_valid_after),
            ("start", certificate.not_valid_before),
        ):
            secured.wait_for(
                f"ampgw_tls_certificate_{name}_timestamp_seconds", calendar.timegm(time.timetuple())
            )

    authority = Authority()
    renewed = authority.issue("gateway", days_left=90)
    renewed.write(tmp_path)
    expect(renewed.certificate)
    (tmp_path / "server.pem").write_bytes(renewed.certificate + authority.pem)
    expect(authority.pem)


def test_metrics_pass_promtool(every_metric, secured):
    for text in every_metric, secured.metrics():
        assert run(tool("promtool"), "check", "metrics", input=text) == ""


def test_the_docs_and_the_alerts_name_the_real_metrics(every_metric, secured):
    real = names_in(every_metric + secured.metrics())
    assert names_in((SOURCE_DIR / "docs/monitoring.md").read_text()) == real
    assert names_in((SOURCE_DIR / "deploy/prometheus/alerts.yml").read_text()) <= real


def test_the_breaker_shows_an_outage(operated, sim):
    sim.set(database_down=True)
    with fails_with("UNAVAILABLE"):
        operated.call("GetJob", job={"id": 1})
    assert operated.metric('ampgw_breaker_open{controller="eu"}') == 1


def test_no_label_comes_from_a_caller(operated):
    with fails_with("UNIMPLEMENTED"):
        operated.channel.unary_unary("/zebra.Service/Zebra")(b"")
    with fails_with("NOT_FOUND"):
        operated.call("GetDataset", dataset="zebra/zebra@1.0.0")
    with fails_with("INVALID_ARGUMENT"):
        operated.call("GetJob", job={"controller": "zebra", "id": 1})
    assert "zebra" not in operated.metrics().lower()
    assert operated.metric('ampgw_calls_total{code="UNIMPLEMENTED",method="unknown"}') == 1


def test_every_write_leaves_a_json_audit_line_at_any_level(start_server, sim):
    config = controller("eu", sim) + caller("ci", "operator", 'token_env = "T"')
    flags = ["--log-format", "json", "--log-level", "error"]
    gateway = start_server(OperatedGateway, config, *flags, env={"T": "t"})
    metadata = bearer("t") + [("x-request-id", "r-1")]
    gateway.call("StopJob", metadata=metadata, job={"id": add_job(sim)})
    gateway.call("ListJobs", metadata=metadata)
    with fails_with("PERMISSION_DENIED"):
        gateway.call("DeleteDataset", metadata=metadata, dataset='a/b"\n\x1b[2J')

    lines = [json.loads(line) for line in gateway.log().splitlines()]
    audits = [line for line in lines if line["message"] == "audit"]
    assert [(a["caller"], a["method"], a["outcome"], a["request_id"]) for a in audits] == [
        ("ci", "StopJob", "OK", "r-1"),
        ("ci", "DeleteDataset", "PERMISSION_DENIED", "r-1"),
    ]
    assert audits[0]["controller"] == "eu" and "id: 1" in audits[0]["target"]


@pytest.mark.parametrize(
    "key, value, passed",
    [
        ("traceparent", TRACEPARENT, True),
        ("traceparent", TRACEPARENT.upper(), False),
        ("traceparent", f"00-{'0' * 32}-b7ad6b7169203331-01", False),
        ("x-request-id", "r-1", True),
        ("x-request-id", "r" * 201, False),
        ("x-other", "zebra", False),
    ],
)
def test_only_valid_trace_ids_are_passed_on_to_amp(gateway, sim, key, value, passed):
    gateway.call("GetJob", job={"id": add_job(sim)}, metadata=[(key, value)])
    (sent,) = [e for e in sim.control("GET", "/requests")["recent"] if e["target"] == "/jobs/1"]
    assert (value in str(sent["headers"])) == passed


def test_cache_metadata(operated, sim):
    sim.register()

    def read(*metadata):
        return operated.call_with_metadata("GetDataset", dataset="acme/eth", metadata=metadata)[1]

    assert read() == {"ampgw-cache": "miss", "age": "0"}
    assert wait_until(lambda: (seen := read())["age"] != "0" and seen)["ampgw-cache"] == "hit"
    assert read(("cache-control", "max-age=0, No-Cache"))["ampgw-cache"] == "bypass"
    assert read(("cache-control", "max-age=60.5"))["ampgw-cache"] == "hit"
    assert read(("cache-control", "max-age=0.000"))["ampgw-cache"] == "miss"
    for bad in ("-1", "nan", "soon", ""):
        with fails_with("INVALID_ARGUMENT", "max-age"):
            read(("cache-control", f"max-age={bad}"))
    assert operated.call_with_metadata("ListJobs")[1] == {}


def test_grpcurl_needs_no_proto_files(gateway, sim):
    def grpcurl(*words, data="{}", status=0):
        flags = ["-plaintext", "-d", data] if "/" in words[0] else ["-plaintext"]
        return run(tool("grpcurl"), *flags, gateway.address, *words, status=status)

    services = grpcurl("list").split()
    assert len(services) == 9 and "amp.gateway.v1.JobService" in services
    assert "returns ( stream .amp.gateway.v1.WatchJobResponse )" in grpcurl("describe")
    assert "resume_token = 2" in grpcurl("describe", "amp.gateway.v1.WatchJobRequest")
    assert "not found" in grpcurl("describe", "no.Such", status=1)
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}

    watch = "amp.gateway.v1.JobService/WatchJob"
    assert '"reason": "JOB_NOT_FOUND"' in grpcurl(watch, data='{"job": {"id": 1}}', status=69)
    sim.control("POST", "/jobs", count=1, status="COMPLETED")
    assert "JOB_STATUS_COMPLETED" in grpcurl(watch, data='{"job": {"id": 1}}')


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_can_be_turned_off(operated, sim, version):
    path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"

    def list_services():
        return list(operated.channel.stream_stream(path)(iter([b"\x3a\x00"]), timeout=20))

    assert b"amp.gateway.v1.FleetService" in list_services()[0]
    assert operated.reload(controller("eu", sim) + "[server]\nreflection = false")
    with fails_with("UNIMPLEMENTED"):
        list_services()
