"""Finding a submodule's address, and fetching its commit."""

import re
from contextlib import suppress

from rsi_core.errors import NotFound, RsiError
from rsi_git.repository import Git

_BRANCHES_AND_TAGS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


def absolute(url: str, parent: str) -> str:
    """A submodule's address, which may be relative to the address of the repository that holds it."""
    if not url.startswith(("./", "../")):
        return url
    base = f"{parent.rstrip('/')}/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = _folder_of(base)
    return (base + url).rstrip("/")


def _folder_of(url: str) -> str:
    """An address without the last part of its path. The host always stays."""
    host = host_of(url)
    return host + re.sub(r"[^/]+/*$", "", url.removeprefix(host))


def host_of(url: str) -> str:
    """The part of an address that comes before its path, with the separator."""
    found = re.match(r"\w+://[^/]*/|[^/:]+:|/", url)
    return found[0] if found else ""


def holds(git: Git, commit: str) -> bool:
    with suppress(RsiError):
        # The option keeps a partial clone from asking its remote for the commit.
        return bool(git("rev-list", "--no-walk", "--missing=allow-any", commit, "--"))
    return False


def create(git: Git, commit: str) -> None:
    """Make a bare repository that can hold `commit`."""
    git("init", "--bare", "--template=", f"--object-format={'sha256' if len(commit) == 64 else 'sha1'}")


def fetch_branches(git: Git, url: str) -> str:
    """Returns the address that worked. GitLab redirects one without `.git`, and git may not be following redirects."""
    try:
        git("fetch", "--prune", "--", url, *_BRANCHES_AND_TAGS)
    except RsiError as error:
        if url.rstrip("/").endswith(".git") or not re.search("returned error: 30[1278]", str(error)):
            raise
        return fetch_branches(git, f"{url.rstrip('/')}.git")
    return url


def fetch(git: Git, url: str, commit: str) -> None:
    """Like git, ask for the commit itself only if no branch has it, since many servers refuse that."""
    if holds(git, commit):
        return
    url = fetch_branches(git, url)
    if not holds(git, commit):
        with suppress(RsiError):
            git("fetch", "--", url, f"{commit}:refs/submodule/{commit}")
    if not holds(git, commit):
        raise NotFound(f"{url} has no commit {commit[:12]}, which may never have been pushed.")
