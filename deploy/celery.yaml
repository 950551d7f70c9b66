# Read by the executor in definitions.py and by `dagster-celery worker start`.
execution:
  config:
    broker:
      env: IJF_REDIS_URL
    backend:
      env: IJF_REDIS_URL
    config_source:
      # A busy worker would hold a step back from an idle one, and for an hour if it then died.
      worker_disable_prefetch: true
      # Celery's stand-in for standard output cannot be captured as a compute log.
      worker_redirect_stdouts: false
