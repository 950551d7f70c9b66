"""A request becomes a response: politely, and as a browser would have it."""
