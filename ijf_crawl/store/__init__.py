"""Where crawls are kept: checkpoints, Parquet files and exports, on disk or on S3."""
