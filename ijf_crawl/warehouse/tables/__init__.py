"""The incremental build of the derived files. Only the warehouse imports this."""
