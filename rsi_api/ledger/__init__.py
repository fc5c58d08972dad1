"""The ledger: everything that Postgres holds, and each transaction on it as a named function.

Functions take a session and never commit. Rows are locked in one order: connection, cluster,
team, project, run, step.
"""
