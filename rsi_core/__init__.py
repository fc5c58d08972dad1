"""The rules of rsi, free of databases, queues, networks and subprocesses."""
