"""Runtimes, decisions and the streaming engine."""
