"""The `rsi` command."""
