"""The settings in deploy/ that `make proof` does not run."""

import configparser
import importlib
import re
import shlex
import shutil
import subprocess
from itertools import pairwise

import dagster as dg
import pytest
import yaml
from dagster._config import validate_config
from dagster._core.instance.config import dagster_instance_config
from support.project import BIN, CHECKOUT

from ijf_crawl import environment

DEPLOY = CHECKOUT / "deploy"
UNITS = sorted(DEPLOY.glob("systemd/*.service"))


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


def installed_here(unit):
    return unit.read_text().replace("/opt/ijf-crawl/.venv/bin", str(BIN)).replace("/opt/ijf-crawl", str(CHECKOUT))


def test_the_units_commands_and_variables_are_real(project):
    services = []
    for unit in UNITS:
        (parsed := configparser.ConfigParser()).read_string(installed_here(unit))
        services.append(dict(parsed["Service"]))
        program, *arguments = shlex.split(services[-1].pop("execstart"))
        project.run(program, *arguments, "--help")  # An unknown command or option fails before the help is shown.
        options = dict(pairwise(arguments))
        assert (CHECKOUT / options.get("-w", ".")).exists() and options.get("--host", "127.0.0.1") == "127.0.0.1"
    service = services[0]
    assert services == [service] * 3 and service["user"] == "ijf"
    assert not service.keys() & {"restrictnamespaces", "systemcallfilter", "memorydenywriteexecute", "privatetmp"}

    file = DEPLOY / "systemd" / service["environmentfile"].removeprefix("/etc/")
    variables = dict(re.findall(r"^#?(\w+)=(.*)", file.read_text(), re.MULTILINE))
    known = {each.name for each in vars(environment).values() if isinstance(each, environment.Variable)}
    assert variables.keys() - known == {"DAGSTER_HOME", "PYTHONPYCACHEPREFIX"}
    writable = f"/var/lib/{service['statedirectory']}/"
    assert not variables.pop("IJF_TSA_CERT").startswith(writable), "The services could replace what they trust."
    assert all(value.startswith(writable) for value in variables.values() if value.startswith("/"))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    for unit in UNITS:
        (tmp_path / unit.name).write_text(installed_here(unit))
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.glob("*.service")], capture_output=True, text=True)
    assert done.returncode == 0 and "ijf-" not in done.stdout + done.stderr, done.stderr
