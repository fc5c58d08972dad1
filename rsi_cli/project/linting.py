"""Linting the harness of the user's checkout. No cluster, host or session is asked anything."""

import rsi_hosts
from rsi_cli.project import checkout, host
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_core.harness import lint
from rsi_core.harness.lint.repository import Repository, reader
from rsi_core.harness.surface import Surface
from rsi_hosts import choice


def check(project: Project, known: Surface | None = None) -> lint.Linted:
    """The harness of `known`'s host is not read again."""
    names, named = choice.to_lint(project.own_files, host.named())
    hosts = {name: rsi_hosts.get(name).loading for name in names}
    surfaces = [
        known if known and known.host == name else checkout.surface_of(project, name) for name in hosts
    ]
    files = Files(project)
    paths, opaque = files.names()
    repository = Repository(
        paths=paths, read=reader(project.root), subdir=project.subdir, opaque=opaque, grep=files.grep
    )
    return lint.check(surfaces, hosts, repository, named=named)
