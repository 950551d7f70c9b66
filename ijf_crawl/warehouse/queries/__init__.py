"""Typed questions that the command line, the room, watches and evidence share."""
