"""Search by keywords and by meaning, in memory. Imports no Django, so a pulled folder is searched the same way."""
