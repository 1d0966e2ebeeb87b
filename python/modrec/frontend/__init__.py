"""The wideband front end: detect, isolate, measure."""
