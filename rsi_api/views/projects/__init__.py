"""What the pages of one project show of its harness, and of the runs that can be started there."""
