"""What `connect` adds to an agent's settings and `disconnect` takes out. All else there is the person's."""
