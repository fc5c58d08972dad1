"""What rsi asks of bubblewrap. The CLI and the worker both test a binary with `TRIAL`."""

# The sandbox is named `localhost`, since programs resolve their machine's name and every /etc/hosts has this one.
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
