"""Signed tokens, certificate patterns and callers' limits, through real processes."""

import http.server
import re
import ssl

import grpc
import pytest
from cryptography import x509
from harness import SOURCE_DIR, error_info, wait_until
from harness.issuer import Key, key_set
from harness.operated import OperatedGateway, add_job, bearer, caller, controller, fails_with
from harness.pki import LOOPBACK, Authority
from harness.tools import serve_http

ISSUER = '[issuers.k8s]\nissuer = "https://cluster"\naudience = "gw"\n'
PAYMENTS = 'issuer = "k8s"', 'claims = { sub = "payments:*" }'


@pytest.fixture
def start_with_keys(start_server, sim, tmp_path):
    def start(*keys, issuer="", role="reader", more=""):
        # As an editor on Windows saves it.
        (tmp_path / "keys.json").write_text(f"\ufeff{key_set(*keys)}\r\n")
        config = f'{ISSUER}jwks_file = "keys.json"\n{issuer}\n' + controller("eu", sim)
        return start_server(OperatedGateway, config + caller("payments", role, *PAYMENTS, more))

    return start


def who(gateway, token):
    return gateway.call("WhoAmI", metadata=bearer(token))


def test_each_kind_of_key_that_issuers_publish(start_with_keys):
    keys = [
        Key("kubernetes", "RS256", alg="RS256", use="sig"),
        Key("github", "RS256", alg="RS256", use="sig", x5t="AA", x5c=["AA"]),
        Key(None),
        *(Key(name, name, use="jwt-svid") for name in ("ES256", "ES384", "ES512")),
        *(Key(name, name) for name in ("RS384", "RS512", "PS256", "PS384", "PS512")),
        *(Key(name, name) for name in ("EdDSA", "Ed25519")),
    ]
    gateway = start_with_keys(*keys)
    for key in keys:
        assert who(gateway, key.token("payments:api")).subject == "payments:api", key.jwk
        header, _, signature = key.token("payments:api").split(".")
        with fails_with("UNAUTHENTICATED"):
            who(gateway, ".".join([header, key.token("payments:root").split(".")[1], signature]))
    forged = Key("kubernetes", "RS256").token("payments:api")
    with fails_with("UNAUTHENTICATED", "signature is wrong"):
        gateway.call("DeleteJobs", metadata=bearer(forged))
    wait_until(lambda: "refused a credential" in gateway.log())
    assert forged.split(".")[2] not in gateway.log()


def test_a_key_file_rotates_without_a_signal(start_with_keys, tmp_path):
    old, new = Key("old"), Key("new")
    gateway, token = start_with_keys(old), old.token("payments:api")
    who(gateway, token)
    (tmp_path / "keys.json").write_text(key_set(new))
    who(gateway, new.token("payments:api"))
    with fails_with("UNAUTHENTICATED", '`kid` is "old"'):
        who(gateway, token)


def test_keys_come_over_tls_with_a_token_and_outlast_their_server(start_server, sim, tmp_path):
    keys, authority = [Key("one")], Authority()

    class Keys(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = (self.path, self.headers["Authorization"]) == ("/v1/jwks?a=b", "Bearer pod")
            body = key_set(*keys).encode()
            self.send_response(200 if allowed else 403)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    (tmp_path / "ca.pem").write_bytes(authority.pem)
    (tmp_path / "token").write_text("pod")
    authority.issue("keys", LOOPBACK).write(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    with serve_http(Keys, tls) as address:
        config = f'{ISSUER}jwks_url = "https://{address}/v1/jwks?a=b"\nca_file = "ca.pem"\ntoken_file = "token"\n'
        config += controller("eu", sim) + caller("payments", "reader", *PAYMENTS)
        gateway = start_server(OperatedGateway, config)
        who(gateway, keys[0].token("payments:a"))
        keys.append(Key("two"))
        who(gateway, keys[1].token("payments:b"))
    assert gateway.reload()
    wait_until(lambda: "cannot fetch an issuer's keys" in gateway.log())
    assert who(gateway, keys[1].token("payments:c")).caller == "payments"
    with fails_with("UNAVAILABLE", "cannot be fetched"):
        who(gateway, Key("three").token("payments:d"))


def test_the_guides_github_example_admits_one_owners_main_branch(start_server, sim, tmp_path):
    key = Key("github", "RS256")
    (tmp_path / "keys.json").write_text(key_set(key))
    guide = (SOURCE_DIR / "docs/teams.md").read_text()
    example = re.search(r"```toml\n(\[issuers.github]\n)(.*?)```", guide, re.DOTALL)
    config = f'{example[1]}jwks_file = "keys.json"\n{example[2]}' + controller("eu", sim)
    gateway = start_server(OperatedGateway, config)

    def call_with(**changes):
        claims = {
            "iss": "https://token.actions.githubusercontent.com",
            "aud": "amp-gateway",
            "repository_owner_id": "1234",
            "repository_id": "56789",
            "ref": "refs/heads/main",
            "event_name": "push",
        }
        return who(
            gateway, key.token("repo:acme@1234/data@56789:ref:refs/heads/main", **claims | changes)
        )

    assert call_with().caller == "ci"
    for changes in (
        {"repository_owner_id": "12345"},
        {"repository_id": "1"},
        {"ref": "refs/heads/main-2"},
        {"event_name": "pull_request_target"},
    ):
        with fails_with("UNAUTHENTICATED", "no caller's claims"):
            call_with(**changes)


def test_a_watch_resumes_with_the_renewed_token(start_with_keys, sim, ampgw_at, tmp_path):
    key, job = Key("one"), add_job(sim)
    gateway = start_with_keys(key, issuer='leeway = "0s"')
    (tmp_path / "token").write_text(key.token("payments:api", seconds=5))
    watch = ampgw_at(gateway.address).start(
        f"jobs watch {job} --json --token-file", tmp_path / "token"
    )
    watch.out.expect("RUNNING")
    (tmp_path / "token").write_text(key.token("payments:api"))
    gateway.wait_for('ampgw_calls_total{code="UNAVAILABLE",method="WatchJob"}', 1)
    sim.control("POST", f"/jobs/{job}/transition", status="COMPLETED")
    assert (watch.wait(), watch.err.text) == (0, "")
    seen = [int(event["id"]) for response in watch.out.objects() for event in response["events"]]
    assert seen == [event["id"] for event in sim.request("GET", f"/jobs/{job}/events")["events"]]


def test_whoami_shows_the_rights(start_with_keys, ampgw_at):
    key = Key("one")
    more = 'namespaces = { payments = "admin", chain = "reader" }\nmax_calls = 200'
    ampgw = ampgw_at(start_with_keys(key, role="none", more=more).address)
    lines = ampgw.run("whoami", AMPGW_TOKEN=key.token("payments:api")).out.text.splitlines()
    assert [" ".join(line.split()) for line in lines if not line.startswith("Token expires")] == [
        "Caller payments",
        "Subject payments:api",
        "Role elsewhere none",
        "Role in chain reader",
        "Role in payments admin",
        "Controllers eu",
        "Max calls 200",
    ]
    assert "expired" in ampgw.run("whoami", status=8, AMPGW_TOKEN=key.token("a", -60)).err.text


def test_limits_refuse_with_retry_info_and_only_when_passed(start_with_keys, sim):
    key, job = Key("one"), {"id": add_job(sim)}
    gateway = start_with_keys(key, more="max_calls = 1\nmax_streams = 1")
    token = key.token("payments:api")
    stream = gateway.call("WatchJob", job=job, metadata=bearer(token))
    next(stream)
    with fails_with("RESOURCE_EXHAUSTED", "max_streams") as refused:
        next(gateway.call("WatchJob", job=job, metadata=bearer(key.token("payments:other"))))
    assert error_info(refused.value).reason == "CALLER_LIMIT"
    assert (
        b"google.rpc.RetryInfo"
        in dict(refused.value.trailing_metadata())["grpc-status-details-bin"]
    )
    # A call has ended by the time its client can make the next.
    for _ in range(200):
        who(gateway, token)
    gateway.wait_for('ampgw_caller_calls_total{caller="payments",code="OK"}', 200)
    gateway.wait_for('ampgw_caller_refusals_total{caller="payments",limit="max_streams"}', 1)


def test_a_spiffe_pattern_names_a_certificates_caller(start_server, sim, tmp_path):
    authority = Authority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    authority.issue("gateway", LOOPBACK).write(tmp_path)
    config = '[tls]\ncertificate_file = "server.pem"\nkey_file = "server.key"\nclient_ca_file = "ca.pem"\n'
    config += caller("payments", "none", 'certificate = "spiffe://acme/ns/payments/*"')
    gateway = start_server(OperatedGateway, config + controller("eu", sim))

    def name_of(uri):
        pair = authority.issue("workload", x509.UniformResourceIdentifier(uri))
        return gateway.call("WhoAmI", channel=gateway.connect(authority.trusted_by(pair))).caller

    assert name_of("spiffe://acme/ns/payments/sa/api") == "payments"
    with pytest.raises(grpc.RpcError, match="no caller has"):
        name_of("spiffe://acme/ns/payments-test/sa/api")
