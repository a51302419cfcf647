"""The API that Mozilla's cq clients expect of a remote."""
