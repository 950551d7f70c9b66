import os
import shutil

import dagster as dg
import pytest
from support.orchestration import Dagster, make_home


@pytest.fixture(scope="session")
def empty_home(tmp_path_factory):
    """Making an instance's tables takes longer than most tests."""
    make_home(home := tmp_path_factory.mktemp("dagster"))
    return home


@pytest.fixture
def dagster(project, empty_home):
    shutil.copytree(empty_home, os.environ["DAGSTER_HOME"], dirs_exist_ok=True)
    with dg.DagsterInstance.get() as instance:
        yield Dagster(instance)
