"""Codex."""

# The version that rsi fetches, and the newest whose sessions it knows.
VERSION = "0.177.3"
