"""`pipe stamp`, and what other commands say of timestamps."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ijf_crawl import environment
from ijf_crawl.cli.output import say
from ijf_crawl.display import counted

if TYPE_CHECKING:
    from ijf_crawl.custody.evidence import Evidence

certificate_option = click.option(
    "--tsa-cert",
    "certificate",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help=f"The timestamp authority's root certificate, which you trust. By default {environment.TSA_CERT.name}.",
)


@click.command()
def stamp() -> None:
    """Have the authority in IJF_TSA timestamp the hashes of the responses that are new in the archive."""
    from ijf_crawl.custody.stamps import stamping
    from ijf_crawl.custody.stamps.authority import Authority
    from ijf_crawl.store.locate import open_root

    authority, line = Authority.from_environment(), None
    for line in stamping.stamp(open_root(), authority):
        say(line)
    if line is None:
        say("There is nothing new to stamp.")


def say_timestamps(held: "Evidence") -> None:
    dated: set[str] = set()
    for each in held.timestamps:
        dated.update(each.fetch_ids)
        responses = counted(len(each.fetch_ids), "response")
        say(f"{each.token} dates {responses} no later than {each.signed_at:%F %T} UTC, in the name of {each.signer}.")
    if not held.timestamps:
        say("It has no timestamp, so its times rest on the archive's own clock.")
    elif undated := held.responses + held.left_out - len(dated):
        say(f"It has no timestamp for {counted(undated, 'response')}.")


def say_signatures(count: int, are_checked: bool) -> None:
    if count and are_checked:
        say(f"The certificate that you trust vouches for its {counted(count, 'timestamp')}.")
    elif count:
        say(
            f"Who signed its {counted(count, 'timestamp')} was NOT checked, so rely on no date yet. "
            "Give the authority's root certificate with --tsa-cert FILE."
        )
