"""Checks the archive against its hashes, hands over the evidence of a record, and removes one."""
