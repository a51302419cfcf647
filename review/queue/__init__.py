"""The queue's order and filters: what a reviewer is shown next."""
