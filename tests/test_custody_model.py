"""Each event is told exactly once or corrected, and what is purged is in no file, whatever befalls the archive.

CUSTODY_SEEDS chooses the scenarios: a count, such as 300, or first:last, such as 17:17. A failure lists its steps.
With `-s`, it prints in how many seeds each kind of step and each pair of kinds occurred.
"""

import os
import time
from collections import Counter
from itertools import combinations
from random import Random

import pytest
from support.custody_scenario import Scenario
from support.custody_site import CRAWLER, Site, rid_of
from support.traces import contents


def seeds():
    first, _, last = os.environ.get("CUSTODY_SEEDS", "2").rpartition(":")
    return range(int(first or 1), int(last) + 1)


@pytest.fixture(scope="module")
def played():
    scenarios, began = [], time.process_time()
    yield scenarios
    kinds = [sorted(set(each) - {"watch", "watch run", "crawl"}) for each, _ in scenarios]
    counts = Counter(" + ".join(group) for each in kinds for size in (1, 2) for group in combinations(each, size))
    print(f"\n{len(scenarios)} seeds, {(time.process_time() - began) / len(scenarios):.1f} s of CPU each")
    for name in sorted(counts, key=lambda name: ("+" in name, name)):
        print(f"{counts[name]:5} {name}")
    print("Heard:", dict(sum((heard for _, heard in scenarios), Counter())))


@pytest.mark.parametrize("seed", seeds())
def test_events_are_told_once_and_what_is_purged_is_gone(
    project, server, chat, pipe, played, builds_only_for_a_query, seed
):
    scenario = Scenario(project, server, chat, pipe, Random(seed))
    played.append((scenario.kinds, scenario.heard))
    try:
        scenario.play()
    except Exception as error:
        error.add_note("\n".join(scenario.story))
        raise


def test_a_purge_finds_the_file_that_failed_in_a_crawl_that_was_then_completed(project, server, pipe):
    site = Site(server, is_file=True)
    project.write(CRAWLER.format(url=server.url, is_file=True, prefix="", drops_remarks=False))
    for site.is_failing, amount in [(True, "100"), (False, "200")]:
        site.shown = {1: amount, 2: "300"}
        assert project.crawl(hist=True).is_complete != site.is_failing
    pipe("purge", "own/reg", rid_of(1), "--reason", "order", "--shared")
    assert [file for file, content in contents(project.data) if rid_of(1).encode() in content] == []
