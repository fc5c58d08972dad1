"""Filling in the workflow for a project, and writing it."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import rsi_hosts
from rsi_cli.ci import source
from rsi_cli.project import checkout, git, layers
from rsi_cli.project.location import Project
from rsi_core import isolation
from rsi_core.errors import UsageError
from rsi_core.harness.folder import real_links, real_paths
from rsi_core.harness.layout import HostName
from rsi_core.settings import places
from rsi_core.settings.schema import Settings, resolve
from rsi_core.text import dollars

# A project's `maxUsd` usually fits a loop of seven sessions, and a trial has up to a hundred.
_LEAST_CAP_USD = 25


def place(project: Project) -> Path:
    """Each project of a monorepo has its own."""
    if not project.in_git:
        raise UsageError("A workflow needs a git repository. Run `git init`, or leave out --ci.")
    if not _is_plain(project.subdir):
        raise UsageError(f"A workflow cannot name the folder {project.subdir}. Rename it, or leave out --ci.")
    name = "-".join(["rsi", *re.findall(r"[\w.-]+", project.subdir)])
    return project.root / ".github/workflows" / f"{name}.yml"


def write(project: Project, file: Path) -> tuple[Path | None, list[str]]:
    """Returns the file if it now holds the workflow, and notes for the user."""
    settings, address = resolve(layers.of_project(project)).settings, source.of_this_installation()
    text, shown = _render(project, settings, file, address), file.relative_to(project.root)
    if os.path.lexists(file):
        saved = file.read_text("utf-8-sig", "replace") if file.is_file() else None
        if saved != text:
            return None, [
                f"{shown} exists, and was left alone. For a new one, move it away and run this again."
            ]
        return file, [f"{shown} is up to date."]
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as new:
        new.write(text)
    keys = " or ".join(rsi_hosts.get(project.host).install.keys)
    notes = [
        f"Wrote {shown}. Commit it{f', and give the repository the secret {keys}' if keys else ''}. "
        f"Each trial may spend {dollars(_cap(settings))}; MAX_USD in the file changes that."
    ]
    if address is None:
        notes.append(
            "This rsi was installed from no address that a runner can reach, and rsi is not on PyPI. Push its source "
            "to a git host, and set the repository's variable RSI_SOURCE to git+https://HOST/PATH@COMMIT."
        )
    if not project.own_files.suite(project.host).exists():
        notes.append(
            "The workflow's trial needs a suite. Commit one from `rsi suite mine` or `rsi suite make`."
        )
    return file, notes


def _cap(settings: Settings) -> float:
    return max(settings.max_usd, _LEAST_CAP_USD)


def _render(project: Project, settings: Settings, file: Path, address: str | None) -> str:
    own = [_literal(file.relative_to(project.root).as_posix())]
    default = git.ask(project.root, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    branches = [default.removeprefix("refs/remotes/origin/")] if default else ["main", "master"]
    patterns = own + _patterns(project, [project.host, *settings.hosts])
    keys = rsi_hosts.get(project.host).install.keys
    values = {
        "name": _quoted(f"rsi {project.subdir}".strip()),
        "paths": "\n".join(f"      - {_quoted(pattern)}" for pattern in patterns),
        "branches": f"[{', '.join(_quoted(_literal(branch)) for branch in branches)}]",
        "source": _quoted(address) if address else "${{ vars.RSI_SOURCE }}",
        "folder": _quoted(project.subdir or "."),
        "install": _template("install.yml").rstrip(),
        "restriction": isolation.APPARMOR_RESTRICTION,
        "host": project.host,
        "max_usd": f"{_cap(settings):g}",
        "require": settings.trial_aim or "no-worse",
        "keys": "\n".join(f"          {key}: ${{{{ secrets.{key} }}}}" for key in keys),
    }
    return re.sub(r"<<(\w+)>>", lambda found: values[found[1]], _template("workflow.yml"))


def _template(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _patterns(project: Project, hosts: Iterable[HostName]) -> list[str]:
    """They may match too much, which costs no trial. `PATH**` matches a file, a link, or all that is in a folder."""
    starts, anywhere = {checkout.from_root(project, places.FOLDER)}, set()
    for host in dict.fromkeys(hosts):
        surface = checkout.surface_of(project, host)
        layout = surface.layout
        fixed = (layout.folder, surface.rules, *layout.rules_names, *layout.surface_tops)
        starts |= {checkout.from_root(project, path) for path in fixed}
        found = {*real_paths(surface, project.subdir), *real_links(surface, project.subdir).values()}
        starts |= found | set(_submodules_above(project.root, found))
        anywhere |= {*layout.nested_names, *(f"{top}/**" for top in layout.nested_tops)}
        # Rules may come to import any document.
        anywhere |= {"*.md"} if layout.import_depth else set()
    if "*.md" in anywhere:
        anywhere = {name for name in anywhere if not name.endswith(".md")} | {"*.md"}
    shortest: list[str] = []
    for start in sorted(filter(_is_plain, starts)):
        if not start.startswith(tuple(f"{folder}/" for folder in shortest)):
            shortest.append(start)
    return [
        *(f"{_literal(start)}**" for start in shortest),
        *(posixpath.join(_literal(project.subdir), "**", name) for name in sorted(anywhere)),
    ]


def _submodules_above(root: Path, paths: Iterable[str]) -> Iterator[str]:
    """To git, a change in a submodule is a change to the submodule's own path."""
    folders = {folder for path in paths for folder in Path(path).parents[:-1]}
    return (folder.as_posix() for folder in folders if os.path.lexists(root / folder / ".git"))


def _is_plain(path: str) -> bool:
    """GitHub would evaluate an expression in a name."""
    return path.isprintable() and "${{" not in path


def _literal(name: str) -> str:
    """As a pattern of GitHub's filters."""
    return re.sub(r"[*?+\[\\]|^!", r"\\\g<0>", name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
