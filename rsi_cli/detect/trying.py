"""Trying proposals on a worker, the best first, until a `setup` and a verifier work together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import click

from rsi_cli import cluster, output
from rsi_cli.detect import Proposal, fit, submodules
from rsi_cli.project import layers
from rsi_cli.project.location import Project
from rsi_cli.runs.diagnostics import await_diagnostic
from rsi_cli.runs.submitting import Request, submit
from rsi_core.errors import SetupFailed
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
    """The worker has no sandbox, and the user has not agreed to do without."""


@dataclass
class Search:
    project: Project
    # Whether there is a user to ask.
    asking: bool
    tried: list[Tried] = field(default_factory=list)

    def run(
        self, setups: Sequence[Proposal], verifiers: Sequence[Proposal]
    ) -> tuple[Proposal | None, Proposal | None]:
        """The setup and the verifier to use. Either is None if none works."""
        left, unclear = list(setups), None
        installed = None
        # Without a verifier to try, a setup is tried alone.
        to_try: Sequence[Proposal | None] = verifiers or (None,)
        for verifier in to_try:
            for setup in [*left, None]:
                if setup is None and (left or verifier is None):
                    break
                pair = fit(setup, verifier, self.project.folder)
                ending = self._try(*pair)["ending"]
                if ending in ("passed", "tests_failed"):
                    return pair
                if setup and ending == "setup_failed":
                    if setup.given:
                        raise SetupFailed(f'The setup `{setup.command}` fails. Fix "setup" in the settings.')
                    left.remove(setup)
                    continue
                installed = installed or fit(setup, None, self.project.folder)[0]
                # If every setup has failed, that is the likely reason for this failure too.
                if ending == "failed" and (setup or not setups):
                    unclear = unclear or pair
                if ending == "killed":
                    break
        return unclear or (installed, None)

    def _try(self, setup: Proposal | None, verifier: Proposal | None) -> TryoutView:
        commands = {
            "setup": setup.command if setup else None,
            "verifier": verifier.command if verifier else None,
        }
        named = " and ".join(f"the {key} `{command}`" for key, command in commands.items() if command)
        if not self.tried:
            output.progress("Trying commands in a fresh copy of the project. `rsi init --no-try` skips this.")
        output.progress(f"Trying {named}")
        view = self._on_worker(commands, agreed=False)
        if view["ending"] == "no_sandbox":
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
                    submodules=submodules(here.folder),
                )
            },
        )
        view = await_diagnostic(*submit(request))["tryout"]
        assert view is not None
        return view
