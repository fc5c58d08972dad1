"""The copy of the project that editors read. A worker makes it once, and keeps it in its cache."""

import os
from dataclasses import dataclass
from pathlib import Path

from rsi_api.ledger.runs import inputs
from rsi_core.harness.folder import write_surface
from rsi_core.limits import MIB
from rsi_core.record import Record
from rsi_core.repositories.snapshot import inside
from rsi_core.text import storable
from rsi_core.trials.withheld import withheld
from rsi_core.wire.requests import Checkout, HiddenChecks
from rsi_worker.runtime import cache, scratch
from rsi_worker.runtime.job import Job


class Listing(Record):
    """Paths from the repository's root."""

    # Every file and link of the snapshot, with the harness.
    paths: list[str]
    withheld: list[str]


@dataclass(frozen=True)
class ProjectFiles:
    # The repository, and the project's folder in it. Editors get only the second.
    root: Path
    folder: Path
    listing: Listing

    def text(self, path: str) -> str:
        """Nothing for a link, or for a file that is too large to be source code."""
        file = self.root / path
        if file.is_symlink() or not file.is_file() or file.stat().st_size > 4 * MIB:
            return ""
        return file.read_text("utf-8-sig", "replace")


def of(job: Job, otherwise: str | None = None) -> ProjectFiles:
    """`otherwise` is the snapshot to take if the run has none of its own."""
    source = job.submission.source
    sha = job.find("snapshot") or otherwise
    checks = [
        *(source.hidden_checks if isinstance(source, Checkout) else job.pinned.hidden_checks),
        *job.ledger(inputs.hidden_checks, job.run),
    ]
    entry = cache.entry(job, "project", sha, source.subdir, job.base.sha, checks, job.settings.include)
    root = entry / "files"
    listing = cache.fill_once(job, entry, lambda: _build(job, str(sha), root, checks))
    return ProjectFiles(root, root / source.subdir, Listing.model_validate_json(listing))


def _build(job: Job, sha: str, root: Path, checks: list[HiddenChecks]) -> Listing:
    subdir = job.submission.source.subdir
    scratch.remove(root)
    root.mkdir()
    job.unpack(sha, root)
    write_surface(root, subdir, job.base)
    (root / subdir).mkdir(parents=True, exist_ok=True)
    paths = [str(path.relative_to(root)) for path in root.rglob("*") if path.is_symlink() or path.is_file()]
    hidden = withheld(root, paths, subdir, checks, job.settings.include)
    for path in hidden:
        (root / path).unlink()
        _remove_empty_parents(root / path, root / subdir)
    confine_links(root / subdir)
    return Listing(paths=sorted(map(storable, paths)), withheld=sorted(map(storable, hidden)))


def _remove_empty_parents(file: Path, top: Path) -> None:
    """The name of a folder can give away what it held."""
    for folder in file.parents:
        if top not in folder.parents or any(folder.iterdir()):
            return
        folder.rmdir()


def confine_links(folder: Path) -> None:
    """Keep only the links that end inside `folder`, and make them work wherever the folder is put."""
    targets = {link: inside(folder, link) for link in folder.rglob("*") if link.is_symlink()}
    for link, target in targets.items():
        link.unlink()
        if target and os.path.exists(target) and target not in targets:
            link.symlink_to(os.path.relpath(target, link.parent.resolve()))
