"""Whether the tasks that are mined from real repositories can judge an agent."""
