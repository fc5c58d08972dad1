"""The way from a candidate to a delivered change, and back."""
