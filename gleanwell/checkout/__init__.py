"""The git checkout that a client works in: its name, its files, and commands run in it."""
