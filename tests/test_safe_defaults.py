"""With no setting, a CSV holds no formula, passwords are slow to guess and Chromium has its sandbox."""

import asyncio
import base64
import csv
import io
import itertools
import os
from pathlib import Path

import pytest
from support.room import serving
from test_evidence import ONE_PAGE

from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.exports.export import STREAM_WRITERS, Stream
from ijf_crawl.fetch.browser import find_chromium
from ijf_crawl.room.guesses import Guesses


def as_csv(*rows):
    out = io.BytesIO()
    STREAM_WRITERS["csv"](Stream(["a", "b"], [dict(zip("ab", row, strict=True)) for row in rows]), out)
    return out.getvalue().decode().removeprefix("a,b\r\n")


def test_no_cell_is_a_formula_wherever_a_csv_is_split():
    for pieces in itertools.product(["", "x", ";", "\t", "\n", "\r", "|", ",", '"', " "], repeat=3):
        for sign in "=-":
            text = "".join(pieces) + f"{sign}1+1"
            written = as_csv((text, "y;"), ("y", text))
            for delimiter in ",;\t|":
                rows = list(csv.reader(io.StringIO(written, newline=""), delimiter=delimiter))
                cells = [cell for row in rows for cell in row]
                assert not [each for each in cells if each[:1] == "-" or each.lstrip()[:1] == "="], (text, delimiter)
                if delimiter == ",":
                    assert rows[1][1].replace("'", "") == text


def test_numbers_and_ordinary_text_in_a_csv_are_as_they_were():
    assert (
        as_csv((-5, "Smith - Jones; - a@b.example"), (-1.5, -2)) == '-5,"Smith - Jones; - a@b.example"\r\n-1.5,-2\r\n'
    )
    assert as_csv((-5, "1+SUM(A1)")) == " -5,1+SUM(A1)\r\n"


def test_guesses_are_slowed_for_one_address_and_for_all_but_known_readers():
    now = 1000.0
    guesses = Guesses(lambda: now)
    guesses.note_right("reader")
    for _ in range(50):
        guesses.note_wrong("feed", b"last year's")
    assert not guesses.wait("feed")

    def tried(addresses):
        allowed = (address for address in addresses if not guesses.wait(address))
        return len([guesses.note_wrong(address, os.urandom(8)) for address in allowed])

    assert (tried(["one"] * 50), guesses.wait("one"), guesses.wait("other")) == (10, 6, 0)
    now += 12
    assert tried(["one"] * 50) == 2
    now += 600
    assert (tried(map(str, range(500))), guesses.wait("other"), guesses.wait("reader")) == (100, 1, 0)


def test_the_room_does_not_look_at_a_password_that_comes_too_soon(monkeypatch):
    monkeypatch.setenv("IJF_PASSWORD", "right")
    monkeypatch.setattr("ijf_crawl.room.guesses.FROM_ONE_ADDRESS", (3, 600.0))
    with serving() as room:
        answers = [
            room.get("/static/none", Authorization=f"Basic {base64.b64encode(b':' + password).decode()}")
            for password in (b"a", b"right", b"b", b"c", b"d", b"right")
        ]
    assert [answer.status for answer in answers] == [401, 404, 401, 401, 429, 429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 600 and "Try again in" in answers[-1].text


def test_chromium_leaves_its_sandbox_only_when_told_to(project, server, monkeypatch):
    # It stands for a system that denies the sandbox.
    browser = Path("chromium").resolve()
    real = asyncio.run(find_chromium())
    browser.write_text(f'#!/bin/sh\ncase "$*" in *--no-sandbox*) exec "{real}" "$@";; esac\nexit 1\n')
    browser.chmod(0o755)
    monkeypatch.setenv("IJF_BROWSER", str(browser))
    monkeypatch.setattr("ijf_crawl.fetch.browser._is_root", lambda: False)
    server.routes["/"] = "<body><script>document.write(6 * 7)</script>"
    project.write(ONE_PAGE.format(request=f"Request('GET', '{server.url}/')"))

    with pytest.raises(IjfError, match="IJF_BROWSER_SANDBOX=off"):
        project.crawl(render_js=True)
    monkeypatch.setenv("IJF_BROWSER_SANDBOX", "of")
    with pytest.raises(UsageError, match="on or off"):
        project.crawl(render_js=True)
    monkeypatch.setenv("IJF_BROWSER_SANDBOX", "off")
    assert "42" in project.stored(project.crawl(render_js=True))[0]["data"]
