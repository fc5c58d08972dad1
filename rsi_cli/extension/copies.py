"""The files that `rsi init` puts in the user's agent folder, which is no part of any probe or harness."""

import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import rsi_hosts
from rsi_cli.project.host import agent_folder, installed
from rsi_core import atomic
from rsi_core.errors import Refused
from rsi_core.harness.layout import HostName

# The host's PATH may not have rsi, which is often in a virtual environment.
_COMMAND = [sys.executable, "-P", "-m", "rsi_cli"]
_SKILL_MARK = b"`rsi init` wrote this file, and renews it."


@dataclass(frozen=True)
class Copy:
    kind: Literal["extension", "skill"]
    host: HostName
    path: Path
    # Every copy that rsi has written holds this.
    mark: bytes
    content: bytes

    @property
    def title(self) -> str:
        return "the /rsi command" if self.kind == "extension" else "a skill that runs rsi"

    @property
    def state(self) -> Literal["absent", "current", "stale", "foreign"]:
        try:
            found = self.path.read_bytes()
        except FileNotFoundError:
            return "absent"
        except OSError:
            return "foreign"
        return "current" if found == self.content else "stale" if self.mark in found else "foreign"

    def install(self) -> None:
        if self.state == "foreign":
            raise Refused(
                f"{self.path} is not rsi's, so it was left alone. Move it away to add {self.title}."
            )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write(self.path.resolve(), self.content)


def of(host: HostName, team: Iterable[HostName]) -> list[Copy]:
    """Those for the project's host, and for the other hosts of its team that this user has."""
    others = set(team) & set(installed()) - {host}
    return [copy for name in (host, *sorted(others)) for copy in _of_host(name)]


def _of_host(host: HostName) -> Iterable[Copy]:
    install, folder = rsi_hosts.get(host).install, agent_folder(host)
    if extension := install.extension:
        yield Copy("extension", host, folder / extension.path, extension.mark, extension.content(_COMMAND))
    text = Path(__file__).with_name("skill.md").read_text("utf-8")
    skill = text.replace("{host}", host).replace("{command}", shlex.join(_COMMAND))
    yield Copy(
        "skill", host, folder / "skills/rsi/SKILL.md", _SKILL_MARK, skill.encode(errors="surrogateescape")
    )
