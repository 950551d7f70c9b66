"""Sends messages and records what each destination has been sent, for watches and notices alike."""
