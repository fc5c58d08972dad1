"""Learning from the sessions that hosts have recorded."""
