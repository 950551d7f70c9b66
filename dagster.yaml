# Copy this into DAGSTER_HOME; `make dev` does.
telemetry:
  enabled: false

# A pool is named after a host, so one crawl at a time reaches it.
concurrency:
  pools:
    default_limit: 1
    granularity: op

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60

# A retry goes on from the crawl's checkpoint.
run_retries:
  enabled: true
  max_retries: 2
