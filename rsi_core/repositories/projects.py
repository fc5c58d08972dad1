"""Naming projects, and the addresses that they come from."""

import re
from urllib.parse import quote, urlsplit

from rsi_core.errors import UsageError

_SCP = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//|:)(?P<path>.+)")
_SCHEMES = ("https", "http", "ssh", "git")


def normalise(url: str) -> str | None:
    """`host/path`, the same for each way to spell a remote. None if `url` is not on another machine."""
    if scp := _SCP.fullmatch(url):
        host, path = scp["host"], scp["path"]
    else:
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        if parts.scheme not in _SCHEMES or not parts.hostname:
            return None
        host, path = parts.hostname, parts.path
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower()


def key(repository: str, subdir: str) -> str:
    return f"{repository}#{subdir}" if subdir else repository


def name(project_key: str) -> str:
    return re.split("[/#:]", project_key.rstrip("/"))[-1].removesuffix(".git") or "project"


def check_address(url: str, ref: str | None) -> None:
    remote = normalise(url)
    if url.startswith("-") or (remote or "").startswith("-") or not (remote or url.startswith("/")):
        raise UsageError(f"{url} is not a git URL or a folder. Use https://host/path or user@host:path.")
    if re.match(r"https?://[^/]*:[^/]*@|https?://[^/@]{20,}@", url):
        raise UsageError(
            "The repository's URL holds a password or a token, which would be stored with the run. "
            "Leave it out, and let git's credential helper supply it."
        )
    if ref is not None and not re.fullmatch(r"[^-\s:~^?*\[\\][^\s:~^?*\[\\]*", ref):
        raise UsageError(f"{ref!r} is not the name of a branch, a tag or a commit.")


def pull_request_link(url: str, target: str, branch: str) -> str | None:
    if (remote := normalise(url)) is None:
        return None
    host, target, branch = remote.split("/")[0], quote(target), quote(branch)
    if "gitlab" in host:
        query = f"merge_request%5Bsource_branch%5D={branch}&merge_request%5Btarget_branch%5D={target}"
        return f"https://{remote}/-/merge_requests/new?{query}"
    if "bitbucket" in host:
        return f"https://{remote}/pull-requests/new?source={branch}&dest={target}"
    # GitHub's form, which Gitea and Forgejo share.
    return f"https://{remote}/compare/{target}...{branch}?expand=1"
