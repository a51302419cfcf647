"""Searches that found nothing. A query can hold private text, so each is its asker's until shared."""
