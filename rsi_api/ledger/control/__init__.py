"""What admins pause, drain and stop."""
