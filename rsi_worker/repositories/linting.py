"""Linting the files of a remote's commit. It runs under `bounded.call`, so it imports nothing of the ledger."""

import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import rsi_hosts
from rsi_core.errors import Unavailable
from rsi_core.harness import lint
from rsi_core.harness.finding import FindingView
from rsi_core.harness.folder import read_surface
from rsi_core.harness.layout import HostName
from rsi_core.harness.lint.repository import Repository, reader
from rsi_core.text import one_line
from rsi_git import searching
from rsi_git.entries import Entry
from rsi_git.repository import joined
from rsi_hosts import choice
from rsi_hosts.own_files import OwnFiles


@dataclass(frozen=True)
class Clone:
    url: str
    commit: str
    entries: Mapping[str, Entry]
    # Where the commit's files have been written, and the variables with which git finds the commit.
    root: Path
    git_variables: Mapping[str, str]

    def findings(self, host: HostName | None) -> tuple[list[FindingView], dict[str, str]]:
        """With the hash of each file that was checked."""
        root = self.root
        names, named = choice.to_lint(OwnFiles(root, self.url), host)
        surfaces = [read_surface(root, "", rsi_hosts.layout_of(name), self.entries) for name in names]
        others = (path for path, entry in self.entries.items() if not entry.mode.startswith("100"))
        repository = Repository(
            paths=sorted(self.entries),
            read=reader(root),
            opaque=[path for path in others if not (root / path).is_file()],
            grep=self._grep,
        )
        hosts = {name: rsi_hosts.get(name).loading for name in names}
        checked = {
            surface.real(path) or path: file.sha
            for surface in surfaces
            for path, file in surface.files.items()
            if surface.component(path)
        }
        return lint.check(surfaces, hosts, repository, named=named).findings, checked

    def _grep(self, texts: Collection[str]) -> str:
        argv, wanted = ["git", *searching.in_code(self.commit)], joined(texts, "\n")
        done = subprocess.run(argv, input=wanted, env=self.git_variables, capture_output=True, check=False)
        if done.returncode not in (0, 1):
            raise Unavailable(f"git grep failed: {one_line(done.stderr.decode(errors='replace'), 1000)}")
        return done.stdout.decode(errors="replace")
