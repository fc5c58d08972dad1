"""Claude Code."""

# The version that rsi fetches, and the newest whose sessions it knows.
VERSION = "2.1.358"
