"""Labelled examples: generated, written, and read from other people's files."""
