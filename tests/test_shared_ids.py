"""Rows of a listing that share an id are merged only if they agree."""

import json

import pytest

CRAWLER = """
from ijf_crawl.protocol import Edge, Data, Request, Settings, tables

SETTINGS = Settings(dated_versions={dated})

def seed(scheduler):
    return None if scheduler.seeds else Edge("file", Request("GET", "{url}/file"))

def sections(data):
    return [Data("row", row) for row in tables.rows(data, ["id", "day", "name", "amount"])]

def parse(data, *parent):
    return data.data["id"], data.data["day"], []

def fields(data):
    return {{name: data.data[name] or None for name in ("name", "amount")}}
"""
ACME, BETA = {"name": "Acme", "amount": "900"}, {"name": "Beta"}


@pytest.mark.parametrize(
    ("rows", "dated", "right"),
    [
        (["2024-03-05,Acme,900", "2024-03-05,Beta,"], False, [ACME, BETA]),
        (["2024-03-05,Beta,", "2024-03-05,Acme,900"], True, [ACME, BETA]),
        (["2024-03-04,Acme,900", "2024-03-05,Beta,"], False, [BETA]),
        (["2024-03-05,Acme,900", "2024-03-05,Beta,", "2024-03-05,Beta,"], False, [ACME, BETA]),
        (["2024-03-05,Acme,", "2024-03-05,,900"], False, [ACME]),
        (["2024-03-04,Acme,900", "2024-03-05,Beta,"], True, [ACME | BETA]),
    ],
    ids=["disagree", "versions of one date", "later date", "repeated", "agree", "dated versions"],
)
def test_rows_with_one_id(project, server, rows, dated, right):
    server.routes["/file"] = "\n".join(["id,day,name,amount", *(f"1,{row}" for row in rows)])
    project.write(CRAWLER.format(url=server.url, dated=dated))
    project.crawl()
    ((fields,),) = project.sql("SELECT fields FROM records")
    assert json.loads(fields) in right
