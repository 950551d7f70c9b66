"""A refusal's advice, `pipe check --live`, and the warning of a changed column."""

import json
import re
import urllib.request

from support.hosts import CHALLENGE, Ckan, File, Hosts
from support.room import serving
from support.server import Reply

from ijf_crawl import api
from ijf_crawl.fetch.preview import PREVIEW_BYTES
from ijf_crawl.history import headings
from ijf_crawl.loading import sources
from ijf_crawl.warehouse.queries import health

FILES = """
from ijf_crawl.protocol import *
from ijf_crawl.protocol import tables

SETTINGS = Settings(snapshot=True, {settings})

def seed(scheduler):
    return None if scheduler.seeds else [Edge("file", Request("GET", url), stream=True) for url in {urls}]

def sections(data):
    return (Data("row", row) for row in tables.rows(data, ["id", "name", "amount"]))

def parse(data, p_rid, p_rdate):
    return data.data["id"], None, []
"""
TABLE = b"id,name,amount\nA1,Odile Secret,5\n"


def test_the_advice_of_a_barred_crawl_gives_the_records_and_is_told_once(project, server, pipe):
    hosts, urls = Hosts(server), [f"https://barred.example/{'long/' * 50}{year}.csv" for year in (2023, 2024)]
    hosts.robots(urls[0], "User-agent: *\nDisallow: /\n")
    for url in urls:
        hosts[url] = File(TABLE.replace(b"A1", url[-8:-4].encode()))
    project.write(FILES.format(urls=urls, settings="barred='It bars crawlers. Ask the clerk'"))
    outcome = project.crawl(stand_in=hosts.url)
    said = str(outcome)
    assert outcome.barred and hosts.asked() == [] and "Ask the clerk." in said
    assert "`pipe own reg import FILE...`" in said and not re.search("or wait|ignore.robots", said)
    assert set(re.findall(r"https://\S+", said)) == set(urls)
    for url in urls:
        request = urllib.request.Request(url.replace("https://barred.example", hosts.url))
        request.add_header("Host", "barred.example")
        with urllib.request.urlopen(request) as answer:
            (project.folder / url[-8:]).write_bytes(answer.read())
    assert project.rids(project.crawl(file=["2023.csv", "2024.csv"])) == ["2023", "2024"]
    assert f"Access: It bars crawlers. Ask the clerk. Download {urls[0]} and {urls[1]} and run" in pipe("list").out

    with serving() as room:
        assert "Ask the clerk." in (page := room.get("/sources/own/reg").text) and "robots.txt bars this crawl" in page
        assert "<code>pipe cha fd import FILE...</code>" in room.get("/sources/cha/fd").text

    def issues():
        return [
            (each.key, outcome.advice in each.text) for each in health.of_source(api.open_root(), "own", "reg", True)
        ]

    assert issues() == [("barred", True)]
    hosts.robots(urls[0], "")
    assert project.crawl(stand_in=hosts.url).is_complete and issues() == []


def test_every_source_gets_a_result_and_the_report_has_no_personal_data(project, server, pipe, monkeypatch):
    hosts, rows = Hosts(server), b"".join(b'N%d,"Odile\n%s",5\n' % (n, b"Secret " * 200) for n in range(3000))
    answers = {
        "small": (File(TABLE), "works"),
        "large": (File(TABLE + rows + b'cut,"short'), "works"),
        "zipped": (File(b"PK\x03\x04" + bytes(2 * PREVIEW_BYTES)), "served, not read"),
        "barred": (File(TABLE), "barred"),
        "walled": (CHALLENGE, "blocked"),
        "renamed": (File(TABLE.replace(b"amount", b"value")), "layout changed"),
        "headless": (File(b"Odile Secret,name,Secret Street\n"), "layout changed"),
        "down": (Reply("Odile Secret", 500), "not reachable"),
    }
    for name, (reply, _) in answers.items():
        hosts[url := f"https://{name}.example/Secret.csv"] = reply
        project.write(FILES.format(urls=[url], settings=""), f"own/{name}")
    hosts.robots("https://barred.example", "User-agent: *\nDisallow: /\n")
    project.write("raise ValueError('Secret')", "own/broken")
    chosen = {name: each for name, each in sources.discover().items() if name.startswith(("own/", "cha/"))}
    monkeypatch.setattr(sources, "discover", lambda: chosen)
    monkeypatch.setenv("IJF_USER_AGENT", "ijf-crawl (Secret@paper.example)")
    said = pipe("check", "--live", "--stand-in", hosts.url, "--rps", 0, expect=1).out
    text = (project.folder / "live-check.json").read_text()
    found = json.loads(text)["sources"]
    expected = {f"own/{name}": result for name, (_, result) in answers.items()}
    expected |= {"own/broken": "broken", "cha/fd": "import only"}
    assert {name: each["result"] for name, each in found.items()} == expected
    assert all(re.search(rf"(?m)^ ?{name} +{result} +\S", said) for name, result in expected.items())
    assert not re.search(f"(?i)secret|odile|{project.folder.name}", text) and not project.data.exists()
    assert found["own/renamed"]["headings"] == [
        {"label": "file", "names": ["id", "name", "value"], "lacking": ["amount"]}
    ]
    assert found["own/down"]["requests"][0]["status"] == 500 and 1000 < found["own/large"]["records"] < 1500
    assert "IJF_USER_AGENT" in said and "`pipe own barred import FILE...`" in said


def test_a_changed_column_is_warned_of_once_by_a_crawl_an_import_and_the_check(project, server, pipe):
    hosts, urls = Hosts(server), [f"https://files.example/{year}.csv" for year in (2023, 2024)]
    hosts[urls[0]], hosts[urls[1]] = File(TABLE), File(b"id,name,amount,ward\nB1,B,5,1\n")
    project.write(FILES.format(urls=urls, settings=""))

    def warned(**options):
        outcome = project.crawl(**options or {"stand_in": hosts.url})
        assert outcome.is_complete, str(outcome)
        return [each["message"].partition(". ")[0] for each in outcome.problems]

    assert warned() == []
    hosts[urls[1]] = File(b"NAME,id,amount,method\nB,B1,5,open\n")
    change = "'2024': new since it was last read: 'method'; gone since it was last read: 'ward'"
    live = ("check", "own", "reg", "--live", "--stand-in", hosts.url, "--rps", 0, "-o", "out.json")
    assert change in pipe(*live, expect=1).out
    assert (warned(), warned()) == ([change], [])
    (file := project.folder / "2024 (1).csv").write_text("id,name,amount\nB1,B,5\n")
    assert warned(file=file) == ["'2024': gone since it was last read: 'method'"]


def test_a_file_with_a_new_name_is_held_against_the_closest_layout():
    def of(**files):
        return headings.stored(("file", name, tuple(columns), ()) for name, columns in files.items())

    crawls = [{"status": "complete", "headings": of(old="abcd", new="abcde")}]
    assert headings.changes(of(newer="abcde", older="abcd", other="axyz"), crawls) == []
    (change,) = headings.changes(of(newer="abcdef"), crawls)
    assert change.startswith("'newer': new since it was last read: 'f'.")


def test_new_takes_ckans_allowed_route_and_the_dump_of_a_large_table(project, server, pipe):
    hosts, table = Hosts(server), "id,name\nA1,Loon\nA2,Pika\n"
    stock, dump = Ckan(hosts, "https://stock.example"), b"_id,id,name\n1,A1,Loon\n2,A2,Pika\n"
    stock.add("file", "Awards", table.encode())
    stock.add("dump", "Awards", dump, in_datastore=True)
    Ckan(hosts, "https://large.example", "").add("large", "Awards", dump, in_datastore=True)
    records = [{"_id": number, "id": f"A{number}", "name": "Loon"} for number in range(1000)]
    search = {"success": True, "result": {"records": records, "total": 1_300_000}}
    hosts["https://large.example/api/3/action/datastore_search"] = search
    for host, name in (("stock", "file"), ("stock", "dump"), ("large", "large")):
        pipe(
            "new", "own", name, "--from", f"https://{host}.example/dataset/{name}", "--stand-in", hosts.url, "--rps", 0
        )
        assert project.rids(project.crawl(source=f"own/{name}", stand_in=hosts.url)) == ["A1", "A2"]
    assert [url.split("/")[2] for url in hosts.asked() if "/api/" in url] == ["large.example"] * 2


def test_a_bare_403_on_most_pages_is_a_block(project, registry):
    registry.server.routes["/record/*"] = Reply("No", 403)
    outcome = project.crawl()
    assert outcome.blocked and "IJF_USER_AGENT" in str(outcome) and "or wait" not in str(outcome)
