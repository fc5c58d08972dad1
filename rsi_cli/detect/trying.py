"""Trying proposals on a worker, for `rsi init`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import click

from rsi_cli import cluster, output
from rsi_cli.api.client import Client
from rsi_cli.project import layers
from rsi_cli.project.location import Project
from rsi_cli.runs.diagnostics import await_diagnostic
from rsi_cli.runs.submitting import Request, submit
from rsi_core.detect import Codebase, Proposal
from rsi_core.detect.search import Pair, search
from rsi_core.runs.kinds.diagnostics import Tryout, TryoutRun
from rsi_core.settings.schema import resolve
from rsi_core.text import inert
from rsi_core.wire.views import TryoutView

# Time for what a run does besides the verifier. The setup does not count towards a run's time limit.
_SPARE_MINUTES = 5


class Tried(TypedDict):
    setup: str | None
    verifier: str | None
    ending: str
    detail: str


class NoSandbox(Exception):
    """The worker has no sandbox, and the user has not agreed to do without. Its text is any known remedy."""


@dataclass
class Search:
    project: Project
    code: Codebase
    # Whether there is a user to ask.
    asking: bool
    tried: list[Tried] = field(default_factory=list)

    def run(self, setups: Sequence[Proposal], verifiers: Sequence[Proposal]) -> Pair:
        return search(
            setups, verifiers, self.code, lambda setup, verifier: self._try(setup, verifier)["ending"]
        )

    def _try(self, setup: Proposal | None, verifier: Proposal | None) -> TryoutView:
        commands = {
            "setup": setup.command if setup else None,
            "verifier": verifier.command if verifier else None,
        }
        named = " and ".join(f"the {key} `{command}`" for key, command in commands.items() if command)
        if not self.tried:
            output.progress(
                "Trying commands in a fresh copy of the project. `rsi init --no-try` saves them untried."
            )
        output.progress(f"Trying {named}")
        view = self._on_worker(commands, agreed=False)
        if view["ending"] == "no_sandbox":
            if not Client.shared() and (remedy := cluster.sandbox_remedy()):
                raise NoSandbox(remedy)
            question = f"There is no sandbox, so {named} could reach all that the worker can. Try anyway?"
            if not (self.asking and click.confirm(inert(question))):
                raise NoSandbox
            view = self._on_worker(commands, agreed=True)
        output.progress(f"  {view['detail']}")
        self.tried.append(Tried(setup=commands["setup"], verifier=commands["verifier"], **view))
        return view

    def _on_worker(self, commands: dict[str, str | None], *, agreed: bool) -> TryoutView:
        here = self.project
        minutes = resolve(layers.files(here)).settings.stage_timeout_ms / 60_000 + _SPARE_MINUTES
        request = Request(
            TryoutRun,
            "Try a setup and a verifier.",
            # An empty command also overrides one in the user's own settings.
            flags={key: command or "" for key, command in commands.items()} | {"max_minutes": minutes},
            force=True,
            calls_no_model=True,
            here=here,
            extras=lambda client: {
                "tryout": Tryout(
                    without_sandbox=agreed or (client.local and cluster.has_consent()),
                    submodules=list(self.code.submodules),
                )
            },
        )
        view = await_diagnostic(*submit(request))["tryout"]
        assert view is not None
        return view
