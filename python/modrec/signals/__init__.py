"""Synthetic signals: modes, impairments and scenes."""
