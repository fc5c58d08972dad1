"""From a list of repositories to the members of a batch."""

import os
import sys
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

from rsi_cli import output
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.bulk import forecasting
from rsi_cli.project import checkout, git, host, layers, location, other_hosts
from rsi_core.errors import EmptyRepository, Refused, TooLarge, UsageError
from rsi_core.harness.layout import HostName
from rsi_core.harness.sharing import placing
from rsi_core.limits import MAX_LIST_BYTES, MIB
from rsi_core.missions import assembly
from rsi_core.repositories import repository_list
from rsi_core.repositories.repository_list import Row
from rsi_core.runs.submission import Traits
from rsi_core.settings.schema import Layer, resolve
from rsi_core.text import storable
from rsi_core.wire.batches import Member
from rsi_core.wire.requests import Checkout, Remote, Trial, clean_task
from rsi_core.wire.views import LeftOut
from rsi_hosts import choice


def read_list(file: str, has_task: bool) -> list[Row]:
    name = "standard input" if file == "-" else file
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as source:
            data = source.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"The list {name} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_LIST_BYTES:
        raise TooLarge(f"{name} is larger than {MAX_LIST_BYTES // MIB} MiB, the limit for a list.")
    listing = repository_list.parse(data, name, _folder, has_task)
    for note in listing.notes:
        output.progress(f"note: {note}")
    for row in listing.rows:
        resolve(_own_columns(row, name))
        if row.task:
            clean_task(row.task)
    return listing.rows


def left_out(repo: str, error: Exception) -> LeftOut:
    is_empty = isinstance(error, EmptyRepository)
    return LeftOut(
        repo=storable(repo), outcome="skipped" if is_empty else "failed", reason=storable(str(error))
    )


def is_remote(row: Row) -> bool:
    """Whether a worker must fetch it. Raises for a row that cannot become a run."""
    if row.skipped:
        raise EmptyRepository(f"It is {row.skipped}.")
    if row.repo.startswith(("/", ".", "~")) and not os.path.isdir(row.repo):
        raise UsageError("There is no such folder.")
    return bool(not os.path.isdir(row.repo) or row.ref or row.file_url or _is_bare(Path(row.repo)))


def _folder(text: str) -> str | None:
    path = os.path.expanduser(text)
    return os.path.realpath(path) if text and os.path.isdir(path) else None


def _own_columns(row: Row, name: str = "the list") -> list[Layer]:
    values = {key: value for key, value in (("verifier", row.verifier), ("setup", row.setup)) if value}
    return [Layer(source=f"{name}, {row.where}", values=values)] if values else []


@dataclass
class MemberCollector:
    """`below` and `above` are the layers that a repository's own settings lie between."""

    client: Client
    below: Sequence[Layer]
    above: Sequence[Layer]
    force: bool
    trust: bool
    traits: Traits
    fake: bool
    members: list[Member] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    # The sum of the caps that are known so far. A remote's own is not, until a worker has fetched it.
    worst_usd: float = 0
    _have_model: dict[HostName, bool | None] = field(default_factory=dict)

    def add(self, row: Row) -> None:
        try:
            self.admit(row)
        except (UsageError, Refused, PermissionError) as error:
            self.left_out.append(left_out(row.repo, error))

    def admit(self, row: Row, on: HostName | None = None, trial: Trial | None = None) -> None:
        """Raises where `add` leaves the row out. A trial is `on` the host that its candidate was made for."""
        source: Checkout | Remote
        own: list[Layer] = []
        chosen = on or host.named()
        if is_remote(row):
            source = Remote(url=row.repo, ref=row.ref, trusted=self.trust)
            key = location.repository_key(row.repo, Path())
        else:
            # The folder that is listed decides both the project and its model.
            with chdir(row.repo):
                here = location.find().on(on) if on else self._on_its_host(location.find(), row)
                own, key, chosen = layers.of_project(here), here.key, here.host
                source = self._upload(here, [*self.below, *own, *self.above])
        self.worst_usd += resolve([*self.below, *own, *self.above]).settings.max_usd
        self.members.append(
            Member(
                repo=row.repo,
                project=key,
                source=source,
                host=chosen,
                task=row.task,
                domain=row.domain,
                layers=own,
                overrides=_own_columns(row),
                trial=trial,
            )
        )

    def _on_its_host(self, here: location.Project, row: Row) -> location.Project:
        def has_model(name: HostName) -> bool | None:
            if name not in self._have_model and self.traits.needs_model and not self.fake:
                stack = [*self.below, *self.above]
                self._have_model[name] = forecasting.has_model(self.client, stack, here.key, name)
            return self._have_model.get(name)

        found = choice.unasked(choice.workable(likeliest := here.host_choice, has_model))
        if found != likeliest:
            output.progress(f"note: {row.repo}: {found.explained}")
        return here.on(found.host)

    def _upload(self, here: location.Project, stack: Sequence[Layer]) -> Checkout:
        if not set(os.listdir(here.root)) - {".git"}:
            raise EmptyRepository("It is empty.")
        settings = resolve(stack).settings
        others = other_hosts.surfaces(here, settings) if self.traits.candidates else []
        surface = placing.shared_with(checkout.surface_of(here), others)
        if self.traits.edits:
            assembly.check_budgets(settings, here.layout)
        if not self.force:
            checkout.require_clean(here, surface, settings)
        if self.traits.files != "project":
            source = uploads.send_bare_checkout(self.client, here, surface)
        else:
            source = uploads.send_checkout(self.client, here, surface, settings)
        return uploads.with_host_files(source, self.client, here, surface, others, notes=True)


def _is_bare(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and git.ask(folder, "rev-parse", "--is-bare-repository") == "true"
