"""Finds the timestamps of an evidence file's exhibits, and checks those that a file carries."""

import zipfile
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from ijf_crawl.custody.stamps.tokens import BadToken, Token, Trusted
from ijf_crawl.display import one_line
from ijf_crawl.errors import IjfError
from ijf_crawl.store import stamps
from ijf_crawl.store.archive import Archive


class Timestamp(NamedTuple):
    """As an evidence file's manifest has it."""

    #: The paths of the two in the evidence file.
    hash_list: str
    token: str
    signed_at: datetime
    signer: str
    #: The exhibits that it is the first to date.
    fetch_ids: list[str]


def gather(archive: Archive, hashes: Mapping[str, str | None]) -> tuple[list[Timestamp], dict[str, bytes]]:
    """The earliest timestamp of each fetch in `hashes` that has one, and their files by path."""
    found: list[Timestamp] = []
    files: dict[str, bytes] = {}
    undated = dict(hashes)
    for path in stamps.paths(archive.root):
        crawl_ids = {fetch_id.partition("/")[0] for fetch_id in undated}
        if not (crawl_ids and any(span.crawl_id in crawl_ids for span in stamps.spans(archive.root, path))):
            continue
        stamp = stamps.read(archive.root, path)
        signed = stamps.hashes_in(stamp.hash_list)
        if not (dated := [fetch_id for fetch_id in undated if fetch_id in signed]):
            continue
        for fetch_id in dated:
            if undated.pop(fetch_id) != signed[fetch_id]:
                raise IjfError(
                    f"The fetch {fetch_id} has another hash than was signed in {path}, so no evidence was written. "
                    "`pipe verify` lists all damage."
                )
        try:
            token = Token(stamp.token, stamp.hash_list)
        except BadToken as error:
            raise stamps.DamagedStamp(path) from error
        name = f"stamps/{len(found) + 1}"
        found.append(Timestamp(f"{name}.txt", f"{name}.tsr", token.signed_at, token.signer, dated))
        files |= {found[-1].hash_list: stamp.hash_list, found[-1].token: stamp.token}
    return found, files


def check(packed: zipfile.ZipFile, manifest: dict[str, Any], trusted: Trusted) -> tuple[list[Timestamp], list[str]]:
    """The timestamps as their tokens give them, and what is wrong with any."""
    hashes = {response["fetch_id"]: response["sha256"] for response in manifest["responses"]}
    found, faults = [], []
    for stated in manifest.get("timestamps", ()):
        list_path, token_path = stated["hash_list"], stated["token"]
        listed = packed.read(list_path)
        try:
            token = Token(packed.read(token_path), listed)
            if trusted:
                token.require_signed_by(trusted)
        except BadToken as error:
            faults.append(f"The token {one_line(token_path)} for {one_line(list_path)} {error}.")
            continue
        if datetime.fromisoformat(stated["signed_at"]).replace(tzinfo=None) != token.signed_at:
            faults.append(f"The token {one_line(token_path)} has another time than the file states.")
        signed = stamps.hashes_in(listed)
        faults += [
            f"The response {one_line(fetch_id)} does not have the hash that was signed in {one_line(list_path)}."
            for fetch_id, sha256 in hashes.items()
            if (fetch_id in signed or fetch_id in stated["fetch_ids"]) and signed.get(fetch_id) != sha256
        ]
        dated = [fetch_id for fetch_id in hashes if fetch_id in stated["fetch_ids"]]
        found.append(Timestamp(list_path, token_path, token.signed_at, token.signer, dated))
    return found, faults
