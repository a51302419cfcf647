"""`gleanwell goals`: Learning Goals, and how well they work."""
