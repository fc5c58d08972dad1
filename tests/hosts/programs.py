"""The hosts as a user starts them, outside rsi."""

FLAGS = {"pi": ["--offline", "--approve", "--no-mcp"], "omp": ["--no-title", "--no-lsp"]}


def printing(user, host, *messages, **env):
    return user.run("--model", "local/model", *FLAGS[host], "--print", *messages, program=[host], **env)
