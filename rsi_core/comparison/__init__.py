"""What has changed from one batch to another, and whether chance can explain it."""
