"""The user that programs run as, described as an ordinary machine would describe it to a test suite."""

import grp
import os
import pwd
import re
import subprocess
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

# Tests that make repositories of their own rely on these. None can hold a credential or name a program.
_GIT_HABITS = (
    r"^(init\.defaultbranch|protocol\.file\.allow|pull\.(rebase|ff)|push\.(default|autosetupremote))$"
)
_GIT_VARIABLES = re.compile(r"PATH|HOME|XDG_CONFIG_HOME|LD_LIBRARY_PATH|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)")


def git_config(run_id: int, variables: dict[str, str]) -> str:
    """A `.gitconfig` with an author, and with the user's own defaults for new repositories."""
    wanted = tuple((name, value) for name, value in variables.items() if _GIT_VARIABLES.fullmatch(name))
    return "[user]\n\tname = rsi\n\temail = rsi@localhost\n" + _git_habits(run_id, wanted)


@lru_cache(maxsize=256)
def _git_habits(_run_id: int, variables: tuple[tuple[str, str], ...]) -> str:
    listed = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        listed = subprocess.run(
            ["git", "config", "--get-regexp", _GIT_HABITS],
            env=dict(variables) | {"GIT_DIR": os.devnull},
            cwd="/",
            capture_output=True,
            text=True,
            errors="replace",
            timeout=30,
            check=False,
        ).stdout
    settings = re.findall(r"^([a-z.]+)\.([a-z]+) ([\w./-]+)$", listed, re.M)
    return "".join(f"[{section}]\n\t{key} = {value}\n" for section, key, value in settings)


def accounts(folder: Path, home: str) -> dict[Path, list[str]]:
    """Mounts for the lists of users and groups, in which the worker's user has the sandbox's home.

    Java and ssh take the home from there and not from HOME. A user from a directory service is not in the
    machine's own lists at all.
    """
    uid, gid, user, group = os.getuid(), os.getgid(), "rsi", "rsi"
    with suppress(KeyError):
        user = pwd.getpwuid(uid).pw_name
    with suppress(KeyError):
        group = grp.getgrgid(gid).gr_name
    mounts = {}
    for name, own in (("passwd", f"{user}:x:{uid}:{gid}::{home}:/bin/sh"), ("group", f"{group}:x:{gid}:")):
        system, file = Path("/etc", name), folder / name
        if not file.exists():
            lines = system.read_text(errors="replace").splitlines() if system.exists() else []
            others = [line for line in lines if line.split(":")[0] != own.split(":")[0]]
            file.write_text("\n".join([own, *others, ""]))
        mounts[system] = ["--ro-bind", str(file), str(system)]
    return mounts
