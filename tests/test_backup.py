"""The backup and the restore of docs/deployment.md, run as they are written there."""

import os
import re
import shutil
import subprocess

from support.ledger import DATASET, Ledger
from support.project import BIN, CHECKOUT
from support.registry import DAY
from support.server import Reply

from ijf_crawl import api, watches

RELATIONS = ("records", "versions", "record_changes", "crawls", "purges", "organizations")


def perform(heading):
    section = (CHECKOUT / "docs/deployment.md").read_text().partition(f"\n### {heading}\n")[2]
    commands = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    variables = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["sh", "-c", commands], env=variables, capture_output=True, text=True, timeout=280)


def test_a_restored_root_answers_resumes_and_tells_as_the_old_one_would(project, server, chat, pipe, monkeypatch):
    site = Ledger(server, project)
    large = f"id,day,amount,note\nL1,{DAY},5,\n".encode() + b"".join(
        f"P{number},{DAY},1,{'x' * 90_000}\n".encode() for number in range(100)
    )
    server.routes["/all.csv"] = Reply(large)
    project.write(DATASET.format(url=server.url, settings={"snapshot": True}), "own/file")
    large_id = f"{project.crawl(source='own/file').crawl_id}/0"
    project.crawl()
    watches.add(api.open_root(), "all", words="open", to=[chat.url()])
    site.pages["R1"] = {"amount": 200}
    project.crawl()
    assert "R1: changed" in chat.news()
    site.install('FIELDS = dict.fromkeys(("kind", "status", "supplier"), str) | {"amount": int}', source="pro/own")
    for rid, supplier in (("A1", "Acme Paving"), ("A2", "Northern Asphalt")):
        site.add(rid, "2024-03-04")
        site.rows[rid]["fields"] = {"kind": "award", "supplier": supplier}
    project.crawl("2024-03-04", source="pro/own")
    pipe("org", "same", "Acme Paving", "Northern Asphalt")
    pipe("purge", "own", "reg", "R4", "--reason", "An order")
    for rid in ("R5", "R6", "R7"):
        site.add(rid, "2024-03-06", has_page=True)
    assert not project.crawl("2024-03-06", max_requests=3, concurrency=1).is_complete

    def answers():
        return [sorted(map(repr, project.sql(f"FROM {name}"))) for name in RELATIONS]

    def stored(root):
        files = (file for file in root.rglob("*") if file.is_file() and file.suffix != ".lock")
        named = {str(file.relative_to(root)): file for file in files}
        return {name: file.read_bytes() for name, file in named.items() if not name.startswith("warehouse")}

    before, files = answers(), stored(project.data)
    kinds = {name.partition("/")[0] for name in files}
    assert kinds >= {"bodies", "checkpoints", "organizations", "watches", "outbox", "purges"}
    monkeypatch.setenv("BACKUP", str(project.folder / "my backup"))
    assert perform("Back up").stdout == "The backup is whole.\n"
    assert perform("Back up").returncode and perform("Restore").returncode  # Neither writes over what is there.

    shutil.rmtree(project.data)
    monkeypatch.setenv("IJF_DATA", str(restored := project.folder / "new root"))
    monkeypatch.setenv("DAGSTER_HOME", str(home := project.folder / "new home"))
    done = perform("Restore")
    assert done.returncode == 0, done.stdout + done.stderr
    digest = re.search("[0-9a-f]{64}", (project.folder / "my backup/verified.txt").read_text())[0]
    assert digest in done.stdout and (home / "dagster.yaml").exists()
    assert stored(restored) == files and answers() == before
    assert pipe("show", large_id).out.count("x" * 90_000) == 100

    server.log.clear()
    assert project.crawl("2024-03-06").is_complete and [hit.path for hit in server.hits("/record")] == ["/record/R7"]
    site.pages["R2"] = {"amount": 300}
    project.crawl()
    news = chat.news()
    assert "R2: changed" in news and "R1" not in news and not server.hits("/record/R4")
