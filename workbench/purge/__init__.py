"""Erasure. `plans` works out what goes, `holders` lists everything that holds its text, `actions` does it."""
