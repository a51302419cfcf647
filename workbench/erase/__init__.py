"""Erasing one text from a project while its lessons stay.

`columns` says where text may stand, `finding` looks there, `rewriting` and `items` black it out, `files` clears what
the database leaves behind, and `actions` takes an erasure through those steps.
"""
