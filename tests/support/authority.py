"""`openssl ts` as a timestamp authority on loopback, with a root, an intermediate and a signing certificate."""

import subprocess
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.server import Reply

_CONFIGURATION = """
[tsa]
default_tsa = test
[test]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = sha256
ess_cert_id_alg = sha256
default_policy = 1.2.3.4
digests = {digests}
"""


class Authority:
    def __init__(self, server, folder, digests="sha256"):
        self.server, self.folder, self.url = server, folder, f"{server.url}/{folder.name}"
        folder.mkdir()
        (folder / "tsa.cnf").write_text(_CONFIGURATION.format(digests=digests))
        self._issue("signer", self._issue("intermediate", self._issue("root")))
        self.root = folder / "root.pem"
        # Its tokens carry its root too, which must not make that trusted.
        (folder / "chain.pem").write_bytes((folder / "intermediate.pem").read_bytes() + self.root.read_bytes())
        self.answer_with(self.sign)

    def answer_with(self, reply):
        self.server.routes[f"/{self.folder.name}"] = reply

    @property
    def requests(self):
        return self.server.hits(f"/{self.folder.name}")

    def sign(self, hit):
        (self.folder / "query").write_bytes(hit.body)
        command = ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query"]
        token = subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout
        return Reply(token, headers={"Content-Type": "application/timestamp-reply"})

    def _issue(self, name, issuer=None):
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        subject = x509.Name.from_rfc4514_string(f"CN=Test {name}")
        issuer_name, issuer_key = issuer or (subject, key)
        span = (now - timedelta(days=1), now + timedelta(days=1))
        builder = x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number(), *span)
        builder = builder.add_extension(x509.BasicConstraints(name != "signer", None), critical=True)
        if name == "signer":
            builder = builder.add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING]), True)
        pem = serialization.Encoding.PEM
        (self.folder / f"{name}.pem").write_bytes(builder.sign(issuer_key, hashes.SHA256()).public_bytes(pem))
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (self.folder / f"{name}.key").write_bytes(private)
        return subject, key
