"""Linting the harness of the user's checkout. No cluster, host or session is asked anything."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypedDict

import rsi_hosts
from rsi_cli.project import checkout, host
from rsi_cli.project.files import Files
from rsi_cli.project.location import Project
from rsi_core.harness import lint
from rsi_core.harness.layout import HostName
from rsi_core.harness.lint.stale import Repository
from rsi_core.harness.surface import Surface
from rsi_core.limits import MIB
from rsi_core.repositories.snapshot import inside
from rsi_hosts import choice


class FindingView(TypedDict):
    kind: str
    path: str
    line: int
    message: str
    hosts: list[HostName]


@dataclass(frozen=True)
class Linted:
    surfaces: list[Surface]
    findings: list[FindingView]


def check(project: Project) -> Linted:
    named = [flag] if (flag := host.named()) else choice.all_stated(project.own_files)
    hosts = {name: rsi_hosts.get(name).loading for name in named or choice.with_signs(project.own_files)}
    surfaces = [checkout.surface_of(project, name) for name in hosts]
    found = lint.findings(surfaces, hosts, _repository(project), named=bool(named))
    return Linted(
        surfaces,
        [
            FindingView(kind=each.kind, path=each.path, line=each.line, message=each.message, hosts=holders)
            for each, holders in found.items()
        ],
    )


def _repository(project: Project) -> Repository:
    root, paths = project.root.resolve(), Files(project).names()
    return Repository(
        paths=paths,
        read=cache(_reader(root)),
        subdir=project.subdir,
        opaque=[path for path in paths if not os.path.isfile(f"{root}/{path}")],
    )


def _reader(root: Path) -> Callable[[str], str]:
    def read(path: str) -> str:
        with suppress(OSError):
            file = root / path
            is_ours = not file.is_symlink() or inside(root, file)
            if is_ours and file.is_file() and file.stat().st_size <= MIB:
                data = file.read_bytes()
                return "" if b"\0" in data else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return ""

    return read
