"""JavaScript projects, alone or in a workspace."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from rsi_core.detect.findings import Codebase, Proposal, Toolchain, load, table

SCRIPTS = ("test", "test:unit", "check")
PLACEHOLDER = "no test specified"
DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")


@dataclass(frozen=True)
class Manager:
    name: str
    locks: tuple[str, ...]
    # The arguments that test every package of a workspace, and that install with a lock file and without.
    test_workspaces: str
    install_locked: str = "install --frozen-lockfile"
    install: str = "install"


PNPM = Manager("pnpm", ("pnpm-lock.yaml",), "--recursive run test")
YARN = Manager("yarn", ("yarn.lock",), "workspaces run test")
YARN_BERRY = Manager("yarn", YARN.locks, "workspaces foreach --all run test", "install --immutable")
BUN = Manager("bun", ("bun.lock", "bun.lockb"), "run --filter '*' test")
NPM = Manager(
    "npm",
    ("package-lock.json", "npm-shrinkwrap.json"),
    "run test --workspaces --if-present",
    install_locked="ci",
    install="install --no-package-lock",
)
# npm is last, because its lock file is the one that gets left beside another by mistake.
MANAGERS = (PNPM, YARN, BUN, NPM)


def detect(code: Codebase) -> Toolchain | None:
    if not (code.folder / "package.json").is_file():
        return None
    top = _installs_from(code)
    manager, why = _manager(top)
    return Toolchain(_verifier(code.folder, manager), _setup(code, top, manager, why))


def _installs_from(code: Codebase) -> Path:
    if any((code.folder / lock).is_file() for manager in MANAGERS for lock in manager.locks):
        return code.folder
    return next(filter(_is_workspace, code.upwards), code.folder)


def _is_workspace(place: Path) -> bool:
    return (place / "pnpm-workspace.yaml").is_file() or bool(_package(place).get("workspaces"))


def _package(place: Path) -> dict[str, object]:
    return load(place / "package.json", json.loads)


def _manager(top: Path) -> tuple[Manager, str]:
    name, _, version = str(_package(top).get("packageManager", "")).partition("@")
    clues = [
        *((each, f"package.json names {name} as packageManager") for each in MANAGERS if each.name == name),
        *((each, f"found {lock}") for each in MANAGERS for lock in each.locks if (top / lock).is_file()),
        *([(PNPM, "found pnpm-workspace.yaml")] if (top / "pnpm-workspace.yaml").is_file() else []),
        (NPM, "found package.json"),
    ]
    manager, why = clues[0]
    berry = not version.startswith("1.") if name == "yarn" else (top / ".yarnrc.yml").is_file()
    return YARN_BERRY if manager is YARN and berry else manager, why


def _verifier(folder: Path, manager: Manager) -> Proposal | None:
    scripts = table(_package(folder), "scripts")
    for name in SCRIPTS:
        if scripts.get(name) and PLACEHOLDER not in str(scripts[name]):
            return Proposal(f"{manager.name} run {name}", f"package.json has a {name} script")
    if _is_workspace(folder):
        command = f"{manager.name} {manager.test_workspaces}"
        return Proposal(command, "the workspace has no test script, but its packages may")
    return None


def _setup(code: Codebase, top: Path, manager: Manager, why: str) -> Proposal | None:
    if not _is_workspace(top) and not any(map(_package(top).get, DEPENDENCIES)):
        return None
    locked = any(code.reaches_probes(top / lock) for lock in manager.locks)
    install = f"{manager.name} {manager.install_locked if locked else manager.install}"
    if top == code.folder:
        return Proposal(install, why)
    return Proposal(
        f"(cd {os.path.relpath(top, code.folder)} && {install})", f"{why} at the workspace's root"
    )
