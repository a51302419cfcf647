"""Searches that found no answer. A query can hold private text, so each is its asker's until shared."""
