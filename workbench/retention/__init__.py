"""The retention period. `queries` finds what is due, `actions` empties it, `api` and `views` set the period."""
