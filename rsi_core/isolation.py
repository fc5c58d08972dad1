"""What rsi asks of bubblewrap. The CLI and the worker both try a binary with it."""

# Programs look their own host's name up, and this one is in every /etc/hosts.
FLAGS = (
    "--unshare-all",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
    "--hostname",
    "localhost",
)
# Root needs no capability to change the kernel's settings through /proc, and bubblewrap leaves them open.
PROC = ("--proc", "/proc", "--remount-ro", "/proc")
TRIAL = (*FLAGS, "--ro-bind", "/", "/", *PROC, "--size", "4096", "--tmpfs", "/tmp", "/bin/sh", "-c", ":")
WITHOUT = "probes run without a sandbox, so the agent can reach all that its worker's user can"
