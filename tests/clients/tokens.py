"""Signed tokens of a chosen lifetime, in a file."""

import base64
import json
import time

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

ISSUER = """
[issuers.test]
issuer = "https://issuer.test"
audience = "amp-gateway"
jwks_file = "keys.json"
leeway = "10s"
[callers.service]
role = "operator"
issuer = "test"
claims = { sub = "*" }
"""


@pytest.fixture
def sign(tmp_path):
    """`sign(seconds)` puts a token that lasts so long into a file, and gives the file's path."""
    key = rsa.generate_private_key(65537, 2048)

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    modulus = encode(key.public_key().public_numbers().n.to_bytes(256, "big"))
    public = {"kty": "RSA", "kid": "k", "alg": "RS256", "n": modulus, "e": "AQAB"}
    (tmp_path / "keys.json").write_text(json.dumps({"keys": [public]}))

    def write(seconds):
        claims = {"iss": "https://issuer.test", "aud": "amp-gateway", "sub": "service"}
        parts = [{"alg": "RS256", "kid": "k"}, claims | {"exp": int(time.time()) + seconds}]
        text = ".".join(encode(json.dumps(part).encode()) for part in parts)
        signature = key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())
        (tmp_path / "next").write_text(f"{text}.{encode(signature)}\n")
        return str((tmp_path / "next").replace(tmp_path / "token"))

    return write
