"""One task on many repositories."""
