"""Runs the benchmarks that are named, or all but the two longest, `resume_text` and `million`."""

import os
import platform
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import history, kills, speed

_BENCHMARKS: list[Callable[..., None]] = [
    speed.registry,
    speed.bare,
    speed.latency,
    speed.text,
    speed.scale,
    speed.bulk,
    speed.resume,
    speed.conditional,
    history.history,
    kills.kills,
    speed.resume_text,
    speed.million,
]
_ON_REQUEST = (speed.resume_text, speed.million)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([each.__name__ for each in _BENCHMARKS]))
@click.option("--rounds", default=3, show_default=True, help="Runs of each tool; the median is reported.")
@click.option("--kills", "kill_count", default=100, show_default=True, help="Kills on disk, and as many on S3.")
@click.option("--pages", type=click.Path(exists=True, resolve_path=True, path_type=Path), help="Saved pages, for text.")
def main(names: tuple[str, ...], rounds: int, kill_count: int, pages: Path | None) -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for benchmark in _BENCHMARKS:
        if benchmark.__name__ in names or (not names and benchmark not in _ON_REQUEST):
            print(f"{benchmark.__name__}: {benchmark.__doc__}", flush=True)
            if benchmark is not speed.text:
                benchmark(kill_count if benchmark is kills.kills else rounds)
            elif pages:
                benchmark(rounds, pages)
            else:
                print("  Not run: name a folder of saved .html pages with --pages.")


main()
