"""Reading what a team already has. Imports no Django."""
