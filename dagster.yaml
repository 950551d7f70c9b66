# Copy this into DAGSTER_HOME; `make dev` does.
telemetry:
  enabled: false
nux:
  enabled: false

# A pool is named after a host, so one crawl at a time reaches it.
concurrency:
  pools:
    default_limit: 1
    granularity: op

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60
  # Dagster writes an event for each partition before a backfill starts, which can outlast the default of 180.
  start_timeout_seconds: 1800

# A retry goes on from the crawl's checkpoint.
run_retries:
  enabled: true
  max_retries: 2
