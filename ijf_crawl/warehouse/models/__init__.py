"""Reads, orders and tests the SQL models of `dbt_like_sql/`. Only the warehouse imports this."""
