"""Stand-ins for the bundled crawlers' sites, on a loopback server."""

import io
import itertools
import json
import zipfile
from datetime import date, timedelta
from urllib.parse import urlsplit

from ijf_crawl.authoring import fixture as fixtures
from support.project import CHECKOUT
from support.server import Reply

BUNDLED = sorted(f"{file.parent.parent.name}/{file.parent.name}" for file in CHECKOUT.glob("crawlers/*/*/__init__.py"))


def fixture_of(source, name="sample"):
    return fixtures.load(CHECKOUT / "crawlers" / source / "fixtures" / name)


def serve_fixture(server, fixture):
    """Answers as the fixture says, by Host header, path and body. The response with the longest `sent` wins."""

    def route(hit):
        urls = [f"{scheme}://{hit.headers['Host']}{hit.target}" for scheme in ("http", "https")]
        fitting = [a for a in fixture.responses for url in urls if a.fits(hit.method, url, hit.body.decode())]
        if not fitting:
            return Reply("The fixture has no such request", 400)
        answer = max(fitting, key=lambda answer: len(answer.sent))
        body = (fixture.folder / answer.file).read_bytes() if answer.file else b""
        return Reply(body, answer.status, answer.all_headers)

    server.routes = {"/*": route}


def saved(path, kind):
    return Reply(path.read_bytes(), headers={"Content-Type": kind})


def zip_of(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


class Site:
    """Takes routes as a `Server` does, and on leaving its block puts them at one address of a `Hosts`."""

    def __init__(self, hosts, url):
        self._hosts, self._url, self.routes = hosts, url, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for path, reply in self.routes.items():
            self._hosts[self._url + path] = reply


class OrdersInCouncil:
    """Real rows and attachments in assembled pages, two rows to a page. The session holds the criteria."""

    def __init__(self, server, folder):
        self.folder, self.searches, self.forget_at_page = folder, [], None
        self.rows = [json.loads(file.read_bytes()) for file in sorted(folder.glob("row_*.json"), reverse=True)]
        server.routes = {"/index.php": self.search, "/results.php": self.results, "/attachment.php": self.attachment}

    def search(self, hit):
        self.searches.append(hit.form)
        return Reply("", 302, {"Location": "results.php?lang=en", "Set-Cookie": f"search={len(self.searches) - 1}"})

    def results(self, hit):
        page, form = int(hit.query.get("pageNum", 1)), self.searches[int(hit.headers["Cookie"].partition("=")[2])]
        rows = [row for row in self.rows if form["fromDate"] <= row["date"] <= form["toDate"]]
        if page == self.forget_at_page:
            self.forget_at_page = None
            return "<form>Search again</form>"
        # As the server writes them, not as a browser does.
        shown = "".join(row["html"].replace("<br>", "<br />") for row in rows[2 * page - 2 : 2 * page])
        links = (f"<li><a href='results.php?pageNum={n}&lang=en'>{n}</a></li>" for n in range(1, (len(rows) + 3) // 2))
        return f"<table id='results'><tbody>{shown}</tbody></table><ul class='pagination'>{''.join(links)}</ul>"

    def attachment(self, hit):
        inside = json.loads((self.folder / f"attachment_{hit.query['attach']}.json").read_bytes())["attachmentHtml"]
        return f"<html><body><main>{inside}</main></body></html>"


class FederalLobbying:
    """`counts` is the number of registrations on each day. The list and its count stop at 2,500."""

    def __init__(self, server, counts):
        self.counts = counts
        server.routes = {"/app/secure/ocl/lrs/do/rcntRgstrns": self.recent, "/app/*": "<p>A registration</p>"}

    def recent(self, hit):
        days = [day for day in self.counts if hit.query["fromDate"] <= day <= hit.query["toDate"]]
        found = [(day, number) for day in days for number in range(self.counts[day])][:2500]
        start = 50 * (int(hit.query["pg"]) - 1)
        shown = found[start : start + 50]
        items = "".join(
            f'<li class="list-group-item"><a href="vwRg?cno={day[-2:]}&regId={number}">View</a>'
            f'<div class="small">Type: <strong>Consultant</strong> Posted: <strong>{day}</strong></div></li>'
            for day, number in shown
        )
        count = f"{start + 1}-{start + len(shown):,} of {len(found):,}" if found else ""
        return f'<header class="panel-heading"><h2 class="panel-title">{count}</h2></header><ul>{items}</ul>'


class OntarioLobbying:
    """23 registrations, one a day back from `NEWEST`. Only the session's latest grid opens the right record, once."""

    NEWEST = date(2024, 3, 23)

    def __init__(self, server):
        self.rows = [(f"Lobbyist {n % 2}", self.NEWEST - timedelta(n), f"CL-{n}") for n in range(23)]
        self.always_opens, self._states, self._grid = None, itertools.count(), None
        #: By registration number: markup to serve in place of the assembled row or page.
        self.saved_rows, self.saved_pages = {}, {}
        folder = "/Pages/Public/PublicSearch/"
        server.routes = {f"{folder}Default.aspx": self.search, f"{folder}SearchResults.aspx": self.results}

    def search(self, hit):
        if hit.method == "GET":
            return self._form("Default.aspx", f"form-{next(self._states)}", "")
        assert hit.form["__VIEWSTATE"].startswith("form-")
        wanted = hit.form.get("ctl00$BodyContent$ucQuickSearch$txtSearchByLobbyist")
        self._found, self._page = [row for row in self.rows if wanted in (None, row[0])], 0
        return Reply("", 302, {"Location": "SearchResults.aspx"})

    def results(self, hit):
        if hit.form.get("__EVENTARGUMENT", "").startswith("RowClick;"):
            is_fresh, self._grid = hit.form["__VIEWSTATE"] == self._grid, None
            index = 10 * self._page + int(hit.form["__EVENTARGUMENT"][9:])
            number = self.always_opens or (self._found[index][2] if is_fresh else "CL-WRONG")
            if number in self.saved_pages:
                return self.saved_pages[number]
            return f'<span id="x_lblRegistrationNumberValue">{number}</span><p id="x_lblSubjectMatter">On {number}</p>'
        self._page += hit.form.get("__EVENTTARGET") == "grid$next"
        self._grid = f"grid-{next(self._states)}"
        rows = "".join(
            self.saved_rows.get(number)
            or f'<tr class="rgRow"><td>{name}</td><td>{day:%m-%d-%Y}</td><td>Client</td><td>Firm</td>'
            f"<td>Consultant Lobbyist</td><td>{number}</td></tr>"
            for name, day, number in self._found[10 * self._page :][:10]
        )
        pager = f'<input type="button" class="rgPageNext" name="grid$next"><strong>{len(self._found)}</strong> items'
        return self._form("SearchResults.aspx", self._grid, f"<table>{rows}</table>{pager}")

    @staticmethod
    def _form(action, state, body):
        hidden = f'<input type="hidden" name="__VIEWSTATE" value="{state}">'
        return f'<form method="post" action="./{action}">{hidden}{body}</form>'


def path_of(url):
    return urlsplit(url).path
