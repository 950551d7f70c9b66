"""The settings in deploy/ that `make proof` does not run."""

import importlib

import dagster as dg
import yaml
from dagster._config import validate_config
from dagster._core.instance.config import dagster_instance_config
from support.project import CHECKOUT

DEPLOY = CHECKOUT / "deploy"


def test_the_ecs_settings_fit_the_launcher_s_schema(tmp_path):
    """Only the schema is read: a launcher, once made, would call AWS."""
    (tmp_path / "dagster.yaml").write_text((DEPLOY / "dagster.yaml").read_text() + (DEPLOY / "ecs.yaml").read_text())
    launcher = dagster_instance_config(str(tmp_path))[0]["run_launcher"]
    schema = dg.Shape(getattr(importlib.import_module(launcher["module"]), launcher["class"]).config_type())
    assert validate_config(schema, launcher["config"]).errors in (None, [])
    assert not validate_config(schema, {**launcher["config"], "run_resources": {"cpu": 1}}).success


def test_a_deployment_keeps_the_pools_and_retries_of_one_machine():
    local, deployed = (yaml.safe_load((folder / "dagster.yaml").read_text()) for folder in (CHECKOUT, DEPLOY))
    assert {name: deployed[name] for name in local} == local
