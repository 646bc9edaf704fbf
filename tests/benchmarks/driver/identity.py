"""What a signed token costs a cached read."""

import base64
import dataclasses
import json
import time
import uuid
from collections.abc import Iterator

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from .load import Read
from .reads import IN_FLIGHT, costs, run_race
from .report import Figure, Result, Target
from .rig import Rig, require
from .servers import DATASET, Gateway, Sim

ISSUER = "https://kubernetes.default.svc"
CONFIG = """
server.allow_anonymous = true
issuers.k8s = {{ issuer = "{issuer}", audience = "amp-gateway", jwks_file = "{keys}" }}
callers.payments = {{ role = "reader", issuer = "k8s", claims.sub = "*:payments:*" }}
"""
NONE, UNREAD, VERIFIED = "no token", "a JWT that is not read", "a JWT"


def _text(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _keys_and_token() -> tuple[bytes, str]:
    """The token has the shape and size of a Kubernetes service account's."""
    key, key_id, now = rsa.generate_private_key(65537, 2048), _text(bytes(32)), int(time.time())
    modulus = _text(key.public_key().public_numbers().n.to_bytes(256, "big"))
    jwk = {"kty": "RSA", "alg": "RS256", "kid": key_id, "n": modulus, "e": "AQAB"}
    pod, account = ({"name": "api", "uid": str(uuid.uuid4())} for _ in range(2))
    claims = {
        "iss": ISSUER,
        "aud": ["amp-gateway"],
        "sub": "system:serviceaccount:payments:api",
        "iat": now,
        "nbf": now,
        "exp": now + 3600,
        "kubernetes.io": {"namespace": "payments", "pod": pod, "serviceaccount": account},
    }
    parts = {"alg": "RS256", "kid": key_id}, claims
    signed = ".".join(_text(json.dumps(part, separators=(",", ":")).encode()) for part in parts)
    signature = key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
    return json.dumps({"keys": [jwk]}).encode(), f"{signed}.{_text(signature)}"


def jwt(rig: Rig) -> Iterator[Result]:
    """A cached GetDataset with a JWT, and with no token"""
    sim, (keys, token) = Sim(rig), _keys_and_token()
    config = CONFIG.format(issuer=ISSUER, keys=rig.file("keys.json", keys))
    gateway = Gateway(rig, {"eu": sim.port}, config)
    plain = Read.of(gateway, "GetDataset", dataset=DATASET)
    # A gateway with no callers ignores the token. So this one shows what gRPC takes to receive it.
    ignoring = Read.of(Gateway(rig, {"eu": sim.port}), "GetDataset", dataset=DATASET)
    reads = {
        NONE: plain,
        UNREAD: dataclasses.replace(ignoring, token=token),
        VERIFIED: dataclasses.replace(plain, token=token),
    }
    race = run_race(rig, reads, IN_FLIGHT)
    identified = gateway.metric("ampgw_caller_calls_total", 'caller="payments"')
    require(identified >= sum(run.calls for run in race[VERIFIED]), "the token named no caller")

    def ratios(name: str, peer: str) -> list[float]:
        return [ours.per_second / run.per_second for ours, run in zip(race[name], race[peer])]

    yield Figure("the token", "bytes", [len(token)])
    for name, runs in race.items():
        yield Figure(f"rate, {name}", "calls/s", [run.per_second for run in runs])
    yield from costs(race)
    yield Target("rate with a JWT / with no token", "", ratios(VERIFIED, NONE), at_least=0.9)
    yield Figure("rate with a JWT / with one that is not read", "", ratios(VERIFIED, UNREAD))
    yield Figure("rate with one that is not read / with no token", "", ratios(UNREAD, NONE))
