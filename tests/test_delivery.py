"""Messages through Apprise, to loopback servers that stand for the services."""

import email
import email.policy
import json
import logging
import re
import socketserver
import threading

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from support.server import Raw, Reply

from ijf_crawl.errors import UsageError
from ijf_crawl.outbox.destinations import Destination, NotDelivered, urls_in

CRAWLED = "@everyone <!channel> <at>Ann</at> **bold** [pay](https://pay.example) <b>é</b>"


def sent(server, url, body=CRAWLED):
    server.routes["/*"] = "ok"
    server.log.clear()
    Destination(url).send("own/reg", body)
    return [json.loads(hit.body) for hit in server.hits()]


@pytest.fixture
def discord(server, monkeypatch):
    monkeypatch.setattr(NotifyDiscord, "notify_url", server.url)
    return f"discord://{'1' * 24}/{'t' * 64}"


def test_crawled_text_stays_text_in_chat(server, discord, monkeypatch):
    [post] = sent(server, discord)
    assert "@everyone" not in post["content"] and r"\*\*bold\*\* \[pay\](https\://" in post["content"]
    assert re.sub(r"\\(.)|\u200b", r"\1", post["content"]).endswith(CRAWLED)

    monkeypatch.setattr(NotifySlack, "webhook_url", server.url)
    [post] = sent(server, "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ")
    [section] = (block["text"] for block in post["attachments"][0]["blocks"] if block["type"] == "section")
    assert section["type"] == "plain_text" and "<" not in section["text"] and "@everyone" not in section["text"]

    card = teams_card(server, monkeypatch)
    assert "entities" not in card["msteams"] and r"\*\*bold\*\* \[pay\]" in card["body"][-1]["text"]


def teams_card(server, monkeypatch):
    """Apprise only speaks HTTPS to Teams, so the card is read where it hands it to `requests`."""
    import requests

    post = requests.post
    monkeypatch.setattr(requests, "post", lambda _, **options: post(f"{server.url}/teams", **options))
    [card] = sent(server, f"workflows://127.0.0.1:{server.port}/flow1/signature1")
    return card["attachments"][0]["content"]


@pytest.mark.parametrize(("form", "escaped"), [("html", "&lt;b&gt;é"), ("markdown", r"\*\*bold\*\* \[pay\]")])
def test_a_format_that_the_url_asks_for_is_escaped(server, form, escaped):
    [post] = sent(server, f"json://127.0.0.1:{server.port}/?format={form}")
    assert escaped in post["message"] and "<b>" not in post["message"]


def test_mail_is_plain_text():
    mails = []

    class Smtp(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    mails.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.wfile.write(b"250 ok\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as smtp:
        threading.Thread(target=smtp.handle_request, daemon=True).start()
        url = f"mailto://127.0.0.1:{smtp.server_address[1]}?from=a@example.org&to=b@example.org"
        Destination(url).send("own/reg\r\nBcc: c@example.org", CRAWLED)
    mail = email.message_from_bytes(mails[0], policy=email.policy.default)
    assert (mail.get_content_type(), mail.get_content().strip(), mail["Bcc"]) == ("text/plain", CRAWLED, None)


def test_ntfy_and_teams_get_messages_that_are_sized_in_bytes(server, monkeypatch):
    import requests

    words = [f"é漢*{number}." for number in range(3000)]
    posts = sent(server, f"ntfy://127.0.0.1:{server.port}/topic?mode=private", " ".join(words))
    assert max(len(post["message"].encode()) for post in posts) <= 4096
    assert " ".join(post["message"] for post in posts).split() == words

    post = requests.post
    monkeypatch.setattr(requests, "post", lambda _, **options: post(f"{server.url}/teams", **options))
    teams = f"workflows://127.0.0.1:{server.port}/flow1/signature1"
    assert Destination(teams).fits("Title", forty := "own/reg R1: added\n  " + "Some words, and more. " * 20 * 40)
    assert len(sent(server, teams, forty)) == 1
    cards = sent(server, teams, " ".join(words))
    assert 1 < len(cards) < 5 and max(len(hit.body) for hit in server.hits()) <= 28_000
    texts = (card["attachments"][0]["content"]["body"][-1]["text"] for card in cards)
    assert " ".join(texts).replace("\\", "").split() == words


def test_a_long_message_arrives_whole_in_parts(server, discord):
    words = [f"w{number}" for number in range(700)]
    parts = [post["content"] for post in sent(server, discord, " ".join(words))]
    assert len(parts) > 1 and max(map(len, parts)) <= 2000
    assert re.findall(r"\bw\d+", " ".join(parts)) == words


@pytest.mark.parametrize(
    ("reply", "reason"),
    [(Reply("s3cret", 500), "500"), (Reply("", 302, {"Location": "/moved"}), "302"), (Raw(), "Connection")],
)
def test_a_failure_gives_a_reason_and_no_secret(server, caplog, reply, reason):
    caplog.set_level(logging.DEBUG)
    server.routes.update({"/hook/s3cret": reply, "/moved": "ok"})
    url = f"json://user:s3cret@127.0.0.1:{server.port}/hook/s3cret?optional=yes&redirect=yes"
    with pytest.raises(NotDelivered, match=reason) as failed:
        Destination(url).send("Title", "Text")
    with pytest.raises(UsageError, match="cannot read the URL") as unread:
        Destination("nosuch://s3cret/s3cret")
    assert "s3cret" not in f"{failed.value} {unread.value} {caplog.text}"


def test_a_list_of_urls_as_people_type_it():
    mail = "mailto://h?to=a@b.example,c@d.example"
    for separator in (" ", ",", ", ", ";", "\n", " , "):
        assert urls_in(f" {separator.join([mail, 'json://h/x', mail])},") == [mail, "json://h/x"]
