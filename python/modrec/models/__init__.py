"""The bundle and its head."""
