"""Asking the user's own git, ssh and gh what they know. Only the local cluster does this."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from rsi_core.repositories import projects
from rsi_core.repositories.projects import RemoteAddress
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Program
from rsi_worker.runtime.job import Job

_SECONDS = 60
# Nobody is there to answer a question, and no repository's settings may count.
_ALONE = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never", "GIT_DIR": os.devnull}
_TOKEN_OF_ANY_HOST = re.compile("(GH|GITHUB)_(ENTERPRISE_)?TOKEN")


def without_aliases(job: Job, url: str) -> RemoteAddress | None:
    """The address once git's `insteadOf` and ssh's `HostName` are applied."""
    remote = projects.split(_ask(job, ["git", "ls-remote", "--get-url", "--", url]) or url)
    if remote and remote.scheme == "ssh":
        settings = _ask(job, ["ssh", "-G", "--", remote.name])
        if found := re.search(r"^hostname (\S+)", settings, re.MULTILINE):
            return replace(remote, name=found[1].lower())
    return remote


def gh_token(job: Job, host: str) -> str:
    """The token that gh has stored for the host. gh would prefer one from a variable, whatever host that is for."""
    hidden = list(job.shell.matching(_TOKEN_OF_ANY_HOST))
    return _ask(job, ["gh", "auth", "token", "--hostname", host], without=hidden)


def git_credential(job: Job, url: str) -> tuple[str, str]:
    """The user and the password that git would send to the address. Both are empty if it has none."""
    lines = _ask(job, ["git", "credential", "fill"], f"url={url}\n\n").splitlines()
    found = {key: value for key, _, value in (line.partition("=") for line in lines)}
    return found.get("username", ""), found.get("password", "")


def _ask(job: Job, argv: Sequence[str], stdin: str = "", without: Sequence[str] = ()) -> str:
    """What the program prints, or nothing if it is missing or fails."""
    env = {name: value for name, value in job.shell.variables.items() if name not in without} | _ALONE
    out = Capture()
    ended = processes.run(Program(argv, env, job.folder, stdin.encode()), job.lease, _SECONDS, out, Capture())
    return out.text.strip() if ended.exit_code == 0 else ""
