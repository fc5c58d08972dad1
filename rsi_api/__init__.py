"""The control plane: the ledger in Postgres, wake-ups through Redis, and the HTTP routes."""
