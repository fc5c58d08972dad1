"""Exports on the user's disk, and their way into a cluster."""
