"""A project's signed records as one document, which can be checked with no server."""
