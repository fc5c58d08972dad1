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
APPARMOR_RESTRICTION = "kernel.apparmor_restrict_unprivileged_userns"
# That restriction lets bubblewrap make its namespaces, and then denies it every capability in them.
_APPARMOR_SIGNS = (
    "loopback: Failed RTM_NEWADDR: Operation not permitted",
    "setting up uid map: Permission denied",
)
_APPARMOR_REMEDY = f"""That is how AppArmor refuses it by default since Ubuntu 24.04. To allow bubblewrap alone, run:
  sudo apt-get install bubblewrap
  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) {{ userns, }}' | sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser --replace /etc/apparmor.d/bwrap
Or allow all programs until the next boot, as suits a CI runner or a container's host:
  sudo sysctl -w {APPARMOR_RESTRICTION}=0"""


def apparmor_remedy(problem: str) -> str | None:
    """The whole message for the user, if bubblewrap's own shows that AppArmor is in its way."""
    if any(sign in problem for sign in _APPARMOR_SIGNS):
        return f"bubblewrap may not make a sandbox ({problem}). {_APPARMOR_REMEDY}"
    return None
