import gc
import os
import shutil
import sys
import uuid

import pytest
from support.chat import Chat
from support.project import isolated, shared_folder
from support.registry import Registry
from support.s3 import s3_server
from support.server import Server

from ijf_crawl.cli.main import main
from ijf_crawl.warehouse import Warehouse


def pytest_configure(config):
    """Every stored file and each of Dagster's events is synced, which on a disk is much of the tests' time."""
    memory = "/dev/shm"
    if (
        os.access(memory, os.W_OK)
        and shutil.disk_usage(memory).free > 4e9
        and not os.statvfs(memory).f_flag & os.ST_NOEXEC
    ):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", memory)


def pytest_collection_finish():
    gc.freeze()  # Each full collection would otherwise walk all of Dagster and every test module.


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Every test has a folder of its own, and nothing of the developer's environment."""
    with isolated(tmp_path, monkeypatch) as project:
        yield project


@pytest.fixture
def pipe(capfd, monkeypatch):
    """Runs `pipe` in this process, and gives its standard output and error."""

    def run(*arguments, expect=0):
        monkeypatch.setattr(sys, "argv", ["pipe", *map(str, arguments)])
        code = 0
        try:
            main()
        except SystemExit as exit:
            code = exit.code
        printed = capfd.readouterr()
        assert code == expect, printed
        return printed

    return run


@pytest.fixture
def builds_only_for_a_query(monkeypatch):
    """Building after each command would be half of the time of some tests."""
    monkeypatch.setattr(Warehouse, "follow_crawl", lambda self: None)


@pytest.fixture
def servers():
    """Makes servers, and closes them afterwards."""
    started = []

    def start(*arguments, **options):
        started.append(Server(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def server(servers):
    return servers()


@pytest.fixture
def chat(servers):
    return Chat(servers())


@pytest.fixture
def registry(server, project):
    """Seven records, three to a page, with their crawler in place as own/reg."""
    registry = Registry(server)
    project.write(registry.module())
    return registry


@pytest.fixture
def shared():
    return shared_folder()


@pytest.fixture(scope="session")
def s3_environment():
    with s3_server() as environment:
        yield environment


@pytest.fixture
def bucket(s3_environment, project, monkeypatch):
    """Puts the data root in a new bucket, and gives that bucket."""
    import boto3

    name = f"test-{uuid.uuid4().hex[:12]}"
    for variable, value in {**s3_environment, "IJF_DATA": f"s3://{name}/some/prefix"}.items():
        monkeypatch.setenv(variable, value)
    return boto3.Session().resource("s3").create_bucket(Bucket=name)
