"""The tools for writing a crawler, and the guide that teaches them."""

import json
import re
import shlex

import pytest
from support.project import CHECKOUT
from support.server import Reply

GUIDE = (CHECKOUT / "docs/writing-a-crawler.md").read_text(encoding="utf-8")
DAY = ("-f", "2024-03-05", "-t", "2024-03-05")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture
def pipe(pipe, monkeypatch):
    """Gives both outputs as one text."""
    monkeypatch.setattr("ijf_crawl.cli.output.start_logging", lambda verbose: None)
    return lambda *arguments, **options: "".join(pipe(*arguments, **options))


@pytest.fixture
def permits(server, project):
    """The guide's site, and the options that send requests to it."""
    last = (
        '<p class="count">3 permis</p><table id="permits"><tbody><tr><td><a href="/permit/P-3">P-3</a><td>5 mars 2024'
    )
    nothing = '<p class="count">0 permis</p>Aucun permis'

    def search(hit):
        return nothing if hit.query["from"] != "2024-03-05" else last if "page" in hit.query else blocks("html")[0]

    server.routes["/search"] = search
    server.routes["/permit/*"] = lambda hit: f'<dd id="holder">Côté {hit.path[-1]}</dd><dd id="value">1 200,50 $</dd>'
    return "--stand-in", server.url, "--rps", "0"


@pytest.fixture
def recorded(pipe, project, permits):
    project.write(blocks("python")[0], "city/permits")
    pipe("check", "city", "permits", "--record", *DAY, *permits, expect=1)
    return project.crawlers / "city/permits/fixtures/sample"


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_the_guide_works_as_written(pipe, project, permits, server):
    new, *commands = (shlex.split(line)[1:] for block in blocks("sh") for line in block.splitlines())
    pipe(*new)
    assert "ok: 1 record" in pipe("check", "city", "permits")
    project.write(blocks("python")[0], "city/permits")
    assert "still the skeleton's" in pipe("check", "city", "permits", expect=1)
    said = []
    for command in commands:
        is_live = command[0] == "city" or "--record" in command
        assert not (project.data / "pages").exists() or command[0] == "sql", "only the crawl stores anything"
        asked = len(server.log)
        said.append(pipe(*command, *(permits if is_live else ()), expect=int("--record" in command)))
        assert is_live or len(server.log) == asked
    listing, detail, tree, recording, check, crawl, query = said
    assert "total: 3\nsection 1: row\n  rid: P-1\n  rdate: 2024-03-05 00:00:00\n" in listing
    assert "  edge permit: GET https://permits.example/permit/P-2\n" in listing
    assert "field holder: Côté 1\n  field value: 1200.50" in detail
    assert "\n    permit  2024-03-05 00:00:00  https://permits.example/permit/P-3\n      holder: Côté 3" in tree
    assert "Read it against the responses" in recording
    assert "city/permits ok: 3 records from 1 fixture" in check
    assert "verified" in crawl
    assert re.findall(r"P-(\d) +Côté \1 +1200.50", query) == ["1", "2", "3"]


def test_the_guides_fixture_can_be_written_by_hand(pipe, project):
    project.write(blocks("python")[0], "city/permits")
    search = blocks("html")[0].replace("3 permis", "2 permis").partition("<a rel")[0]
    files = {"fixture.json": blocks("json")[0], "search.html": search, "permit.html": "<p id=holder>A<p id=value>$5"}
    for name, text in files.items():
        project.write(text, "city/permits", f"fixtures/mine/{name}")
    assert "wrote" in pipe("check", "city/permits", expect=1)
    assert "ok: 2 records" in pipe("check", "city/permits")


def test_new_says_how_to_be_found_and_overwrites_nothing(pipe, monkeypatch, project):
    monkeypatch.delenv("IJF_CRAWLERS")
    assert f"IJF_CRAWLERS={project.crawlers}" in pipe("new", "own", "first")
    assert "exists" in pipe("new", "own", "first", expect=2)
    assert "lower case" in pipe("new", "..", "first", expect=2)


def test_a_changed_record_fails_until_the_golden_is_updated_and_read(pipe, recorded):
    edit(recorded.parent.parent / "__init__.py", 'html.text(data, "#holder")', 'html.text(data, "#holder").upper()')
    assert re.search(r'- +"holder": "Côté 1",\n +\+ +"holder": "CÔTÉ 1"', pipe("check", "city", "permits", expect=1))
    assert "wrote" in pipe("check", "city", "permits", "--update", expect=1)
    pipe("check", "city", "permits")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"#holder"', '"#owner"', "looked for '#owner'"),
        ("parse(data, p_rid, p_rdate)", "parse(data)", "is called as parse(data, p_rid, p_rdate)"),
        ('"value": Decimal', '"worth": Decimal', "'value', which FIELDS does not declare"),
        ('"value": Decimal', '"value": date', 'value is declared as DATE, but `fields` gives "1200.50"'),
        ('html.text(data, "#holder")', '""', "holder is required, but empty in 3 of 3"),
        ('"to": last', '"until": last', "no response for 1 request, such as GET https://permits.example/search?from="),
        ("return int(", "return 1 + int(", "the site lists 4 results, 3 were seen"),
        ("EARLIEST_DATE =", "STATEMENT = 'FROM nowhere'\nEARLIEST_DATE =", "STATEMENT fails on an empty warehouse"),
        ("def seed", "def sow", "lacks the function seed"),
    ],
)
def test_check_names_what_is_wrong_even_when_asked_to_update(pipe, recorded, old, new, said):
    golden = (recorded / "golden.json").read_bytes()
    edit(recorded.parent.parent / "__init__.py", old, new)
    assert said in pipe("check", "city", "permits", "--update", expect=1)
    assert (recorded / "golden.json").read_bytes() == golden


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("{", "", "cannot be read as JSON"), ('"url"', '"uri"', "'uri'"), ("01-search", "gone", "names gone.html")],
)
def test_a_damaged_fixture_is_explained(pipe, recorded, old, new, said):
    edit(recorded / "fixture.json", old, new)
    assert said in pipe("check", "city", "permits", expect=1)


def test_check_refuses_a_crawlers_own_call(pipe, project, server):
    project.write(blocks("python")[0], "city/permits")
    assert "has no fixture" in pipe("check", "city", "permits")
    call = f"import urllib.request; urllib.request.urlopen('{server.url}')\n    first, last ="
    edit(project.crawlers / "city/permits/__init__.py", "first, last =", call)
    assert "network call of its own" in pipe("check", "city", "permits", expect=1)
    assert not server.log


def test_a_recording_has_no_cookies_or_credentials(pipe, project, server):
    server.routes["/login"] = Reply({"access_token": "hush-1"}, headers={"Set-Cookie": "s=hush-2", "X-Id": "hush-3"})
    server.routes["/list"] = lambda hit: ["a"] if hit.headers["Authorization"] == "Bearer hush-1" else Reply("", 401)
    project.write(f"""
        import json
        from ijf_crawl.protocol import *
        def seed(scheduler):
            login = Request("POST", "{server.url}/login", {{"api_key": "hush-4"}}, {{"password": "hush-5"}})
            return None if scheduler.seeds else Edge("login", login, listing=False)
        def sections(data):
            return [data] if data.label == "login" else [Data("row", row) for row in json.loads(data.data)]
        def parse(data, p_rid, p_rdate):
            if data.label == "row":
                return data.data, None, []
            headers = {{"Authorization": "Bearer " + json.loads(data.data)["access_token"]}}
            return SKIP, None, [Edge("list", Request("GET", "/list", headers=headers), listing=True)]
    """)
    pipe("check", "own", "reg", "--record", "--rps", "0", expect=1)
    files = list((project.crawlers / "own/reg/fixtures/sample").iterdir())
    assert len(files) == 4 and not [file.name for file in files if b"hush" in file.read_bytes()]
    assert "ok: 1 record" in pipe("check", "own", "reg")


def test_a_recording_that_stops_early_replays_and_replaces_no_other(pipe, recorded, permits):
    assert "exists" in pipe("check", "city", "permits", "--record", *permits, expect=2)
    pipe("check", "city", "permits", "--record", "--name", "short", "--max-requests", 3, *DAY, *permits, expect=1)
    assert json.loads((recorded.parent / "short/fixture.json").read_bytes())["stopped"]
    assert "ok: 5 records from 2 fixtures" in pipe("check", "city", "permits")


def test_a_failed_crawl_is_not_recorded(pipe, project, permits, server):
    project.write(blocks("python")[0], "city/permits")
    server.routes["/permit/*"] = "<p>Moved</p>"
    assert "Nothing was recorded" in pipe("check", "city", "permits", "--record", *DAY, *permits, expect=1)
    assert not (project.crawlers / "city/permits/fixtures").exists()


def test_live_says_whether_the_site_still_matches(pipe, project, permits, server):
    project.write(blocks("python")[0], "city/permits")
    live = ("check", "city", "permits", "--live", *permits)
    assert "matches its site: 2024-03-05 gave 3 records from 5 requests, as many as" in pipe(*live, *DAY)
    assert "is not proven" in pipe(*live, expect=1)
    assert "is not proven" in pipe(*live, *DAY, "--max-requests", 1, expect=1)
    server.routes["/permit/*"] = "<p>A new look</p>"
    assert re.search("(?s)no longer matches.*looked for '#holder'", pipe(*live, *DAY, expect=1))
    server.routes["/search"] = Reply("", 500)
    assert "no usable answer" in pipe(*live, *DAY, expect=1)
    server.routes["/search"] = Reply("<title>Access denied</title>", 403)
    assert "refuses automated clients" in pipe(*live, *DAY, expect=1)
    assert not project.data.exists()
    assert "Name it" in pipe("check", "--record", expect=2)


def test_try_reads_a_saved_file_and_keeps_its_text_inert(pipe, project):
    project.write(blocks("python")[0], "city/permits")
    (file := project.folder / "saved.html").write_text("<p id=holder>A\x9b2J\u202eB<p id=value>$5", encoding="utf-8")
    assert r"field holder: A\x9b2J\u202eB" in pipe("city", "permits", "try", "permit", file, "--rid", "P-1")
    said = pipe("city", "permits", "try", "permit", file, expect=1)
    assert "total: none" in said and "name that record with --rid" in said
    assert "neither a file nor" in pipe("city", "permits", "try", "permit", "absent.html", expect=2)
