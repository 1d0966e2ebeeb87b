"""Learning while running: captures, lessons, the learner and its wire."""
