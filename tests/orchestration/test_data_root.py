"""The data root as a resource, and the code location as `dg` finds it."""

import tomllib

import dagster as dg
import yaml
from support.project import CHECKOUT

from ijf_crawl import api
from ijf_crawl.orchestration.project import definitions
from ijf_crawl.orchestration.resources import DataRoot


def test_a_configured_root_takes_the_place_of_ijf_data(dagster, project, registry):
    elsewhere = project.folder / "elsewhere"
    dagster.defs = definitions(resources={"s3": DataRoot(location=str(elsewhere))})
    assert dagster.materialize().success
    assert isinstance(dagster.tick("warehouse_follows_crawls"), dg.RunRequest)
    assert api.query("SELECT records FROM crawls", data=elsewhere).item() == 7 and not project.data.exists()


def test_dg_names_the_code_location_of_the_workspace():
    """Under another name, sensors would lose their cursors."""
    ours = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["dg"]["project"]
    [location] = yaml.safe_load((CHECKOUT / "workspace.yaml").read_text())["load_from"]
    expected = {"module_name": ours["code_location_target_module"], "location_name": ours["code_location_name"]}
    assert location["python_module"] == expected
