"""How root runs rsi as an ordinary user, although it is installed in root's own home."""

import pwd
import shlex
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

import rsi_cli
from rsi_cli.tools import cache


def as_user(user: pwd.struct_passwd) -> list[str]:
    """The words that go before a command."""
    needed = (sys.base_prefix, sys.prefix, Path(rsi_cli.__file__).parents[1], cache.folder())
    return [
        *("unshare", "--mount", "sh", "-ec", f'{_opening(needed)}\nexec "$@"', "sh"),
        *("setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"),
    ]


def _opening(needed: Iterable[str | Path]) -> str:
    """Commands that, in a private mount namespace, swap each closed ancestor for one holding only these."""
    holds, covers, binds = [], {}, []
    for descriptor, folder in enumerate(sorted({Path(each).resolve() for each in needed}), start=3):
        closed = [parent for parent in folder.parents if not parent.stat().st_mode & stat.S_IXOTH]
        if closed and folder.exists():
            quoted = shlex.quote(str(folder))
            holds.append(f"exec {descriptor}<{quoted}")
            covers[closed[-1]] = f"mount -t tmpfs -o mode=755 tmpfs {shlex.quote(str(closed[-1]))}"
            binds.append(f"mkdir -p {quoted}; mount -c --bind /proc/self/fd/{descriptor} {quoted}")
    return "\n".join(["umask 022", *holds, *covers.values(), *binds])
