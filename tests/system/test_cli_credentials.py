"""`ampgw` proves who it is to a real gateway, and checks who the gateway is."""

import pytest
from cryptography import x509
from harness.operated import OperatedGateway, caller, controller
from harness.pki import Authority

TLS = """
[tls]
certificate_file = "server.pem"
key_file = "server.key"
client_ca_file = "ca.pem"
"""


@pytest.fixture
def ampgw(start_server, sim, ampgw_at, tmp_path, monkeypatch):
    """Alice has a certificate, Bob a token, and Amp wants each caller's own token."""
    authority = Authority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    authority.issue("gateway", x509.DNSName("gateway")).write(tmp_path)
    authority.issue("alice").write(tmp_path, "alice")
    (tmp_path / "bob").write_text("bobs-token-for-the-gateway-0123456789\n")
    (tmp_path / "amp").write_text("amp-token\n")
    sim.set(tokens=["amp-token"])
    config = (
        TLS
        + controller("eu", sim, "forward_token = true")
        + caller("alice", "operator", 'certificate = "alice"')
        + caller("bob", "reader", 'token_file = "bob"')
    )
    monkeypatch.chdir(tmp_path)
    return ampgw_at(start_server(OperatedGateway, config).address)


TRUST = "--ca-file ca.pem --server-name gateway"
ALICE = "--cert-file alice.pem --key-file alice.key"
AMP = "--amp-token-file eu=amp"


def test_a_certificate_or_a_token_names_the_caller(ampgw):
    assert "worker-1" in ampgw.text(f"workers list {TRUST} {ALICE} {AMP}")
    assert "worker-1" in ampgw.text(f"workers list {TRUST} --token-file bob {AMP}")
    ampgw.run(f"jobs stop 1 {TRUST} --token-file bob {AMP}", status=8)
    ampgw.run(f"workers list {TRUST} {AMP}", status=8)
    ampgw.run(f"workers list {TRUST} {ALICE}", status=8)


def test_another_gateway_is_not_trusted(ampgw, tmp_path):
    ampgw.run(f"workers list --ca-file ca.pem --server-name another {ALICE}", status=5)
    (tmp_path / "other.pem").write_bytes(Authority("other").pem)
    refused = ampgw.run("workers list --ca-file other.pem --server-name gateway", status=5)
    assert "certificate verify failed" in refused.err.text
    assert len(refused.err.text.splitlines()) == 1
