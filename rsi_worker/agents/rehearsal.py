"""Starting the real host on a harness and its host files, against a stub model."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from typing import NamedTuple

import rsi_hosts
from rsi_api.ledger import blobs
from rsi_core.errors import SettingsError
from rsi_core.harness.folder import write_links, write_surface
from rsi_core.harness.loading import host_files, listing
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.sharing import archives
from rsi_core.harness.surface import Change, Surface
from rsi_core.metering.prices import Prices
from rsi_core.record import Record
from rsi_core.repositories.snapshot import is_vacant
from rsi_core.text import one_line, storable
from rsi_hosts.protocol import Model
from rsi_hosts.scripting import Read, Turn
from rsi_worker.agents import hosts
from rsi_worker.agents.stub_model import StubModel
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Ended, Kill, Program
from rsi_worker.repositories.git import Git
from rsi_worker.runtime import cache
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box

TIMEOUT_SECONDS = 120
_VERSION = metadata.version("rsi")
_STUB = Model("rehearsal", "model", Prices(), context_window=1_000_000, max_tokens=8192)


class Started(Record):
    listing: Listing
    request: str
    # The request that followed the agent's reading of files. It is empty if there was none.
    later: str = ""


class _Unasked(NamedTuple):
    """Stands for the host's first request, since the stub's calls are made up before that arrives."""

    system: str = ""
    tools: Sequence[str] = ()
    turns: Sequence[Turn] = ()


@dataclass(frozen=True)
class NotStarted:
    why: str
    timed_out: bool


@dataclass
class _Failed(Exception):
    outcome: NotStarted


def rehearse(
    job: Job,
    surface: Surface,
    sha: str | None,
    *,
    extensions: bool,
    reads: Collection[str] = (),
    besides: Sequence[Change] = (),
) -> Started | NotStarted:
    """`sha` names the archive of host files. The agent `reads` these paths, which are made if they do not exist.

    The changes `besides` are made too, although the surface may lack their files.
    A start is made once a day for a team, a host's program and all that decides what it loads. A failure is not kept.
    """
    subdir, program = job.submission.source.subdir, hosts.of(job).install.identity(job.shell)
    # A version manager can change what a program runs without touching its file.
    conditions = program, datetime.now(UTC).date(), _VERSION, job.config.sandbox
    own = json.dumps(hosts.launcher(job).loading_settings(), sort_keys=True, default=str)
    files = (
        surface.sha,
        sorted(surface.links.items()),
        sha,
        subdir,
        [each.model_dump_json() for each in besides],
    )
    entry = cache.entry(job, "start", conditions, own, files, extensions, reads)
    try:
        start = partial(_start, job, surface, sha, extensions, reads, besides)
        return Started.model_validate_json(cache.fill_once(job, entry, start))
    except _Failed as failed:
        return failed.outcome


def _start(
    job: Job,
    surface: Surface,
    sha: str | None,
    extensions: bool,
    reads: Collection[str],
    besides: Sequence[Change],
) -> Started:
    box = Box(job, "load" if extensions else "load-plain", job.submission.source.subdir)
    outside = _fill(job, box, surface, sha, with_settings=extensions)
    archives.write_changes(box.work, job.submission.source.subdir, besides)
    scripting = rsi_hosts.get(surface.host).scripting if reads else None
    calls = [scripting.call(Read(_made(box, path)), _Unasked()) for path in reads] if scripting else []

    with StubModel(isolated=box.isolated, calls=calls) as stub:
        launch = hosts.launcher(job).load_check(box, stub.endpoint, _STUB, extensions=extensions)
        program = hosts.program(launch, box, stub.endpoint)
        listed, ended, said = _run(job, program, lambda: len(stub.sent) > bool(calls))
    if listed and stub.sent:
        first, *later = map(storable, stub.sent)
        return Started(listing=listed.after(outside), request=first, later="".join(later))
    why = ended.killed or one_line(said.replace(f"{box.inside(box.work)}/", "")[-500:], 500)
    raise _Failed(NotStarted(job.masked(why or "it called no model"), ended.timed_out))


def _made(box: Box, path: str) -> str:
    """A file at `path`, or in the folder there, as the agent sees it."""
    file = box.cwd.resolve() / path
    file = file / "file" if file.is_dir() else file
    if is_vacant(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("Text.\n")
    return f"{box.inside(box.cwd)}/{file.relative_to(box.cwd.resolve())}"


def refuse_redirection(job: Job, name: str) -> None:
    """An editor runs without the project's extensions, so none of them may send the model `name` elsewhere."""
    surface, box = job.base, Box(job, "redirection", job.submission.source.subdir)
    _fill(job, box, surface, job.ledger(lambda session: blobs.find(session, job.run, host_files.ARTIFACT)))
    loading = hosts.of(job).loading
    if not loading.has_extensions(box.cwd) and "middleware" not in map(surface.component, surface.files):
        return
    with StubModel(isolated=box.isolated) as stub:
        namesake = replace(_STUB, provider=name.partition("/")[0])
        launch = hosts.launcher(job).load_check(box, stub.endpoint, namesake, extensions=True)
        listed, _, _ = _run(job, hosts.program(launch, box, stub.endpoint), lambda: True)
    if listed and listed.address not in ("", stub.endpoint.url):
        raise SettingsError(
            f"One of the project's extensions redirects {name}. Editors run without them, and rsi does not send the "
            "project elsewhere instead. Describe that provider in the host's file of models, and remove the "
            "redirection; or choose another model",
            terminal="with --model.",
            page="when you start the run.",
        )


def _run(job: Job, program: Program, may_end: Callable[[], bool]) -> tuple[Listing | None, Ended, str]:
    """Run the host until it has printed its listing and `may_end`. The text is what it wrote to stderr."""
    loading, printed, said = hosts.of(job).loading, bytearray(), Capture()

    def read(piece: bytes) -> None:
        printed.extend(piece)
        if may_end() and loading.listing(bytes(printed)):
            raise Kill

    ended = processes.run(program, job.lease, TIMEOUT_SECONDS, read, said)
    return loading.listing(bytes(printed)), ended, said.text


def _fill(
    job: Job, box: Box, surface: Surface, sha: str | None, *, with_settings: bool = False
) -> dict[str, str]:
    """Returns the skills that lie outside the repository.

    Settings can have the host run commands. Those among the host files hold only what says what is loaded.
    """
    subdir = job.submission.source.subdir
    if sha:
        job.unpack(sha, box.work)
    outside = listing.read_outside(box.work)
    files = {
        path: file
        for path, file in surface.files.items()
        if surface.component(path) != "settings"
        or (with_settings and not (box.cwd / (surface.real(path) or path)).exists())
    }
    write_surface(box.work, subdir, surface.model_copy(update={"files": files}))
    write_links(box.work, subdir, surface)
    box.cwd.mkdir(parents=True, exist_ok=True)
    # The hosts look for skills and ignore files up to the top of the repository.
    Git.at(job.lease, box.root, job.shell.toolchain)("init", "--template=", str(box.work))
    return outside
