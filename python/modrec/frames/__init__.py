"""Cuts a stream into frames and images, and measures them."""
