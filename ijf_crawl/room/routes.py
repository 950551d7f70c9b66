"""Which screen answers each address, and the page that each kind of error becomes."""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl

import duckdb
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ijf_crawl.entities.decisions import Contradiction
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.room.rendering import problem
from ijf_crawl.room.screens import changes, home, organizations, records, searching, sources, stored, watching
from ijf_crawl.room.snapshots import NotReady, Snapshots
from ijf_crawl.room.visit import Visit

log = logging.getLogger(__name__)

_STATIC = Path(__file__).with_name("static")
_LARGEST_FORM = 1_000_000
_RETRY_SECONDS = "3"
_OF_THE_ROUTER = {
    404: "There is no page at this address. Check it, or search for what you need.",
    405: "This address does not take that kind of request. Open it as a link.",
}


class _AnyText(PathConvertor):
    regex = r"[\s\S]*"  # A rid may hold a line break.


register_url_convertor("any_text", _AnyText())


def application(snapshots: Snapshots) -> Starlette:
    def route(path: str, screen: Callable[[Visit], Response], method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            form = await _form(request) if method == "POST" else []
            return await run_in_threadpool(_answer, screen, Visit(request, snapshots, form))

        return Route(path, endpoint, methods=[method])

    routes = [
        route("/", home.show),
        route("/search", searching.show),
        route("/records/{db}/{s}/{rid:any_text}", records.show),
        route("/stored/{fetch_id:any_text}", stored.show),
        route("/changes", changes.show),
        route("/organizations", organizations.show_all),
        route("/organizations/{org_id}", organizations.show),
        route("/organizations/{org_id}", organizations.decide, "POST"),
        route("/sources", sources.show_all),
        route("/sources/{db}/{s}", sources.show),
        route("/watches", watching.show),
        route("/watches", watching.add, "POST"),
        route("/watches/remove", watching.remove, "POST"),
        _file("room.css", "text/css"),
        _file("icon.svg", "image/svg+xml"),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _unanswered})


def _file(name: str, media_type: str) -> Route:
    content = (_STATIC / name).read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(content, headers={"Cache-Control": "max-age=300"}, media_type=media_type)

    return Route(f"/static/{name}", endpoint)


async def _form(request: Request) -> list[tuple[str, str]]:
    body = b""
    try:
        async for piece in request.stream():
            if len(body := body + piece) > _LARGEST_FORM:
                raise HTTPException(413, "That form is over 1 MB. Send less, or use `pipe watch add --names FILE`.")
    except ClientDisconnect:
        raise HTTPException(400, "The form did not arrive whole, so nothing was changed. Send it again.") from None
    return parse_qsl(body.decode(errors="replace"), keep_blank_values=True)


def _answer(screen: Callable[[Visit], Response], visit: Visit) -> Response:
    try:
        with closing(visit):
            return screen(visit)
    except HTTPException as error:
        return problem(error.status_code, error.detail)
    except NotReady as error:
        page = problem(503, f"{error} This page will reload by itself.")
        page.headers.update({"Retry-After": _RETRY_SECONDS, "Refresh": _RETRY_SECONDS})
        return page
    except IjfError as error:
        return problem(
            400 if isinstance(error, UsageError) else 409 if isinstance(error, Contradiction) else 500, str(error)
        )
    except duckdb.Error as error:
        log.warning("%s", error)
        advice = "If a purge or a build is running, reload in a moment. Otherwise run `pipe build`, then `pipe verify`."
        return problem(500, f"The warehouse cannot be read. {advice}")
    except Exception:
        log.exception("The reading room could not answer %s.", visit.request.scope["path"])
        return problem(500, "Reload the page. If it fails again, the terminal that runs `pipe serve` has the cause.")


async def _unanswered(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    page = problem(error.status_code, _OF_THE_ROUTER.get(error.status_code, error.detail))
    page.headers.update(error.headers or {})
    return page
