"""Reads an authority's token, and holds it against a list and the certificates that the user trusts."""

import hashlib
from datetime import UTC
from pathlib import Path

import rfc3161_client
from asn1crypto import tsp
from cryptography import x509

from ijf_crawl import environment
from ijf_crawl.display import one_line
from ijf_crawl.errors import IjfError, UsageError

Trusted = list[x509.Certificate]


class BadToken(IjfError):
    """Its message goes on from the words "the token"."""


def trusted_certificates(file: Path | None = None) -> Trusted:
    """Those in `file`, or else in the one that the environment names. With neither, there are none."""
    if not (name := file or environment.TSA_CERT.text()):
        return []
    advice = "Name the root certificate that the timestamp authority publishes, as PEM or DER."
    try:
        content = Path(name).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(f"The certificate {name} cannot be read: {error.strerror}. {advice}") from error
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        content = content.decode("utf-16", "replace").encode()  # PowerShell's > saves text so.
    try:
        if b"-----BEGIN" in content:
            return x509.load_pem_x509_certificates(content)
        return [x509.load_der_x509_certificate(content)]
    except (ValueError, x509.InvalidVersion) as error:
        raise UsageError(f"{name} holds no certificate that can be read. {advice}") from error


class Token:
    def __init__(self, content: bytes, hash_list: bytes) -> None:
        """Raises unless it is a token for that list. Whose it is, only `require_signed_by` shows."""
        self.content, self._hash_list = content, hash_list
        try:
            self._response = response = rfc3161_client.decode_timestamp_response(_with_sorted_certificates(content))
            if response.status != rfc3161_client.PKIStatus.GRANTED:
                raise BadToken(f"was refused: {one_line(' '.join(response.status_string)) or 'no reason was given'}")
            facts, (signer,) = response.tst_info, response.signed_data.signer_infos
            carried = map(x509.load_der_x509_certificate, response.signed_data.certificates)
            (own,) = (
                each for each in carried if (each.issuer, each.serial_number) == (signer.issuer, signer.serial_number)
            )
            #: In UTC, without a zone.
            self.signed_at = facts.gen_time.astimezone(UTC).replace(tzinfo=None)
            self.signer = one_line(own.subject.rfc4514_string())
            self.nonce, imprint = facts.nonce, facts.message_imprint.message
        except (ValueError, TypeError, KeyError, x509.InvalidVersion) as error:
            raise BadToken("cannot be read as an RFC 3161 timestamp with its signer's certificate") from error
        if imprint != hashlib.sha256(hash_list).digest():
            raise BadToken("was signed for another list")

    def require_signed_by(self, trusted: Trusted) -> None:
        """The certificates must have been valid at the token's time, and may have expired since."""
        try:
            rfc3161_client.VerifierBuilder(roots=trusted).build().verify_message(self._response, self._hash_list)
        except (rfc3161_client.VerificationError, ValueError, KeyError, x509.DuplicateExtension) as error:
            raise BadToken(
                f"has been altered, or its signer ({self.signer}) is not vouched for by the root certificate "
                "that you trust"
            ) from error


def _with_sorted_certificates(content: bytes) -> bytes:
    """Authorities send their chain in its own order, and the library takes only DER's. The order is not signed."""
    try:
        chain = [each.dump() for each in tsp.TimeStampResp.load(content)["time_stamp_token"]["content"]["certificates"]]
    except (ValueError, TypeError, KeyError):
        return content  # It is a refusal or no token at all, and the library says which.
    return content.replace(b"".join(chain), b"".join(sorted(chain)))
