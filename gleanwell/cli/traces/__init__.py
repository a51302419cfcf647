"""`gleanwell traces`: transcripts, from files to the server."""
