"""From where another machine can install this rsi. The name alone would find a stranger's package on PyPI."""

import json
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rsi_cli.project import git
from rsi_core.repositories import projects


def of_this_installation() -> str | None:
    return of_record(distribution("rsi").read_text("direct_url.json") or "{}")


def of_record(direct_url: str) -> str | None:
    """An address for pip that pins the content, given the installer's record (PEP 610) of where rsi came from."""
    record = json.loads(direct_url)
    url, inner = record.get("url", ""), record.get("subdirectory")
    within = [f"subdirectory={inner}"] if inner else []
    if (vcs := record.get("vcs_info", {})).get("vcs") == "git":
        found = _at_commit(url, vcs["commit_id"])
        return found and "#".join([found, *within])
    if "dir_info" in record:
        return _of_clone(Path(unquote(urlsplit(url).path), inner or ""))
    sha = record.get("archive_info", {}).get("hashes", {}).get("sha256")
    if sha and url.startswith("https://"):
        return f"{_without_secrets(url)}#{'&'.join([f'sha256={sha}', *within])}"
    return None


def _of_clone(folder: Path) -> str | None:
    # A folder that was unpacked inside another repository would give that repository's address.
    if not git.ask(folder, "ls-tree", "--full-tree", "HEAD", "rsi_cli/main.py"):
        return None
    url, commit = git.ask(folder, "config", "--get", "remote.origin.url"), git.commit(folder, "HEAD")
    is_pushed = git.ask(folder, "for-each-ref", "--contains=HEAD", "refs/remotes/origin")
    return _at_commit(url, commit) if url and commit and is_pushed else None


def _at_commit(url: str, commit: str) -> str | None:
    if url.startswith(("https://", "http://")):
        return f"git+{_without_secrets(url)}@{commit}"
    # A runner has no SSH key. A host without a dot is an alias that only this machine knows.
    place = projects.normalise(url) or ""
    return f"git+https://{place}.git@{commit}" if "." in place.partition("/")[0] else None


def _without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
