"""Real certificates, made for one test."""

import datetime
import ipaddress
from typing import NamedTuple

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))


class Pair(NamedTuple):
    key: bytes
    certificate: bytes

    def write(self, directory, stem="server"):
        (directory / f"{stem}.key").write_bytes(self.key)
        (directory / f"{stem}.pem").write_bytes(self.certificate)


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


class Authority:
    def __init__(self, name="test authority"):
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.pem = self._sign(name, self._key, x509.BasicConstraints(True, None), days_left=1)

    def issue(self, common_name, *alternative_names, days_left=1):
        key = ec.generate_private_key(ec.SECP256R1())
        extension = (
            x509.SubjectAlternativeName(alternative_names)
            if alternative_names
            else x509.BasicConstraints(False, None)
        )
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return Pair(
            key.private_bytes(PEM, *plain), self._sign(common_name, key, extension, days_left)
        )

    def trusted_by(self, client=(None, None)):
        """Credentials that trust this authority, and present the pair `client`."""
        return grpc.ssl_channel_credentials(self.pem, *client)

    def _sign(self, subject, key, extension, days_left):
        now = datetime.datetime.now(datetime.timezone.utc)
        return (
            x509.CertificateBuilder()
            .subject_name(_name(subject))
            .issuer_name(_name(self._name))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - datetime.timedelta(days=2))
            .not_valid_after(now + datetime.timedelta(days=days_left))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
            .public_bytes(PEM)
        )
