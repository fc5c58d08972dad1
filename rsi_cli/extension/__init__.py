"""rsi inside the agent: the `/rsi` command and the skill."""
