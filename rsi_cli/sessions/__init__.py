"""The sessions that the hosts have recorded on this machine."""
