"""Each bundled source meets a stand-in for its host. It gives the right records, or its advice leads to them.

With FIRST_DAY=dagster, each is run by `dagster asset materialize`, at its default rate and its host's Crawl-delay.
"""

import importlib
import json
import os
import re
import shlex
import subprocess
from urllib.parse import unquote, urljoin, urlsplit

import lxml.html
import pytest
import urllib3
from support.hosts import Hosts
from support.project import BIN
from support.sources import BUNDLED

from ijf_crawl.errors import UsageError

IN_DAGSTER = os.environ.get("FIRST_DAY") == "dagster"
#: Every other source must work at once.
NEED_A_CONTACT = {"pro/pd", "gra/fd", "exp/fd", "exp/fh", "ati/fd"}
NEED_A_PERSON = {"pro/fd", "lob/fd", "lob/to", "cha/fd", "don/to"}


def attempt(project, source, hosts, days):
    """What it said if it stopped, or None."""
    if not IN_DAGSTER:
        try:
            outcome = project.crawl(*days, source=source, stand_in=hosts.url)
        except UsageError as error:
            return str(error)
        return None if outcome.is_complete else str(outcome)
    config = {"ops": {f"{source}/pages".replace("/", "__"): {"config": {"stand_in": hosts.url}}}}
    command = [BIN / "dagster", "asset", "materialize", "-m", "ijf_crawl.definitions", "--select", f"{source}/pages"]
    command += ["--partition-range", "...".join(days), "--config-json", json.dumps(config)]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr if done.returncode else None


def downloaded(hosts, url, folder):
    """As a person would: the file at that address, or each file that its page offers."""
    parts = urlsplit(url)
    reply = urllib3.request(
        "GET",
        hosts.url + url.removeprefix(f"{parts.scheme}://{parts.netloc}"),
        headers={"Host": parts.netloc, "User-Agent": "A person's browser"},
        redirect=False,
    )
    if location := reply.headers.get("Location"):
        return downloaded(hosts, urljoin(url, location), folder)
    assert reply.status == 200, url
    if "html" in reply.headers.get("Content-Type", ""):
        links = lxml.html.fromstring(reply.data).xpath("//a[. = 'Download']/@href")
        return [file for link in links for file in downloaded(hosts, urljoin(url, link), folder)]
    (file := folder / unquote(parts.path.rstrip("/").rpartition("/")[2])).write_bytes(reply.data)
    return [file]


def follow_the_advice(message, hosts, project, pipe):
    advice = re.search(r"Download (.*?)`(pipe \w+ \w+ import) FILE", message, re.DOTALL)
    assert advice, message
    urls = [url.rstrip(".,;:)") for url in re.findall(r"https?://\S+", advice[1])]
    files = [file for url in urls for file in downloaded(hosts, url, project.folder)]
    if "the ZIP file" in advice[1]:
        files = [file for file in files if file.suffix == ".zip"]
    pipe(*shlex.split(advice[2])[1:], *files)


@pytest.mark.parametrize("source", [source for source in BUNDLED if source != "tst/demo"])
def test_a_source_gives_its_records_or_advice_that_leads_to_them(project, server, shared, pipe, monkeypatch, source):
    hosts = Hosts(server, delays=IN_DAGSTER)
    expected = importlib.import_module(f"support.stand_ins.{source.replace('/', '_')}").serve(hosts, shared)
    message = attempt(project, source, hosts, expected.days)
    assert bool(message) == (source in NEED_A_CONTACT | NEED_A_PERSON), message
    if source in NEED_A_CONTACT:
        agent = re.search(r"""IJF_USER_AGENT=["']([^"']+)""", message)
        assert agent, message
        monkeypatch.setenv("IJF_USER_AGENT", agent[1])
        assert attempt(project, source, hosts, expected.days) is None
    elif source in NEED_A_PERSON:
        assert "or wait" not in message and "ignore-robots" not in message
        follow_the_advice(message, hosts, project, pipe)
    assert project.sql(expected.query) == expected.rows
    assert project.sql("SELECT count(*), count(*) FILTER (source_url LIKE '%sig=%') FROM records") == [
        (expected.records, 0)
    ]
