"""The library of lessons, and histories that are imported."""
