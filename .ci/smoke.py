"""The least that must work with every version allowed: a crawl through Dagster, a query, and the deployment loading."""

from datetime import date

import celery.app.defaults
import dagster as dg
import yaml

from deploy.definitions import defs
from ijf_crawl import api
from ijf_crawl.environment import bundled
from ijf_crawl.orchestration.launch import materialize

day = date(2024, 3, 4)
materialize("tst/demo", day, day)
[(status, completeness, records)] = api.query("SELECT status, completeness, records FROM crawls").rows()
assert (status, completeness) == ("complete", "verified") and records, (status, completeness, records)
assert api.query("SELECT count(*) FROM records").item() == records

dg.Definitions.validate_loadable(defs)
# Celery ignores a setting that it does not know.
settings = yaml.safe_load((bundled("deploy") / "celery.yaml").read_text())["execution"]["config"]["config_source"]
assert settings.keys() <= celery.app.defaults.SETTING_KEYS, settings
