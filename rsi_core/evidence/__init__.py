"""What agents did, and what is learned from it."""
