"""The commons: what may enter it, its feed, and searching it."""
