"""Backing up a whole server to one file, and restoring it on either database."""
