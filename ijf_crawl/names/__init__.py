"""Tells which names belong to one organization. It knows nothing of the store or the warehouse."""
