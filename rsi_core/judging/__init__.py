"""Keeping an agent's work apart from what judges it. The entry point is `plan.for_check`."""
