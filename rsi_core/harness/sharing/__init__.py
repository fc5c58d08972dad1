"""One harness for several hosts: where a change goes, and what the hosts other than the run's own make of it."""
