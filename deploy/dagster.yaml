# The instance of a deployment on several machines. Copy it into DAGSTER_HOME on each.
telemetry:
  enabled: false
nux:
  enabled: false

storage:
  postgres:
    postgres_url:
      env: IJF_POSTGRES_URL

compute_logs:
  module: dagster_aws.s3.compute_log_manager
  class: S3ComputeLogManager
  config:
    bucket:
      env: IJF_LOG_BUCKET
    prefix: compute-logs
    upload_interval: 30

# Machines share no rate limiter. The pool of a host is what keeps them to its rate, so leave this at 1.
concurrency:
  pools:
    default_limit: 1
    granularity: op

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60
  # Dagster writes an event for each partition before a backfill starts, which can outlast the default of 180.
  start_timeout_seconds: 1800

# A retry goes on from the checkpoint in S3, on whichever worker is free.
run_retries:
  enabled: true
  max_retries: 2
