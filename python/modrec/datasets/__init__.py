"""Labelled examples, made by running the front end over generated scenes."""
