"""Execution: the Celery worker and the steps that it runs."""
