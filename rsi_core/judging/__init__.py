"""Keeping an agent's work apart from what judges it. `plan.for_check` is the way in."""
