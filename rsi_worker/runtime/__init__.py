"""The worker's process: claiming a step, holding its lease and recording its result."""
