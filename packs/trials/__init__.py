"""Trials: briefs answered with and without a rendering, scored, compared in pairs and signed."""
