"""Choosing a checkout's `setup` and verifier, among those that `rsi_core.detect` proposes."""
