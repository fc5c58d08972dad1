"""What rsi asks of bubblewrap. The CLI and the worker both try a binary with it."""

FLAGS = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--hostname", "rsi")
TRIAL = (
    *FLAGS,
    "--ro-bind",
    "/",
    "/",
    "--proc",
    "/proc",
    "--size",
    "4096",
    "--tmpfs",
    "/tmp",
    "/bin/sh",
    "-c",
    ":",
)
WITHOUT = "probes run without a sandbox, so the agent can reach all that its worker's user can"
