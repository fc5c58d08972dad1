"""Naming, listing and packing repositories."""
