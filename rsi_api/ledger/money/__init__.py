"""Spend, quotas and the limits of model connections."""
