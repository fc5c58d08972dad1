"""The ledger: everything that Postgres holds, and each write to it as a named function.

A function that takes a session never commits. One that takes the database runs several transactions.

Rows are locked in one order: schedule, connection, cluster, team, batch, project, run, step, attempt, then tick.
Several rows of one table are locked in the order of their ids, except for runs whose project is locked. A transaction
may leave out any of these, but it goes back to an earlier one only with SKIP LOCKED, which never waits.
An upload takes its team's lock on pieces before any row.
"""
