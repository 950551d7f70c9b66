"""History from before the install: finds the editions in a folder or a git repository, and imports them in order."""
