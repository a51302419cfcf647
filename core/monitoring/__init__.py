"""What the server tells its operator: which processes live, what they have done, and their logs."""
