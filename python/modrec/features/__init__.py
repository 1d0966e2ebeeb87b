"""Measures a detected signal, and makes the classifier's inputs of it."""
