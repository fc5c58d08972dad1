"""Starting the real host on a harness and its host files, against a stub model."""

from dataclasses import dataclass, replace

from rsi_api.ledger import blobs
from rsi_core.errors import SettingsError
from rsi_core.harness.folder import write_links, write_surface
from rsi_core.harness.loading import declared, host_files, listing
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.surface import Surface
from rsi_core.text import one_line
from rsi_worker import hosts
from rsi_worker.agents.stub_model import StubModel
from rsi_worker.hosts.agent_folder import STAND_IN
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture, Kill
from rsi_worker.repositories.git import Git
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Started:
    listing: Listing
    request: str


@dataclass(frozen=True)
class NotStarted:
    why: str
    timed_out: bool


def rehearse(job: Job, surface: Surface, sha: str | None, *, extensions: bool) -> Started | NotStarted:
    """`sha` names the archive of host files."""
    box = Box(job, "load" if extensions else "load-plain", job.submission.source.subdir)
    outside = _furnish(job, box, surface, sha)

    printed, said = bytearray(), Capture()
    with StubModel(isolated=box.isolated) as model:

        def until_asked(piece: bytes) -> None:
            printed.extend(piece)
            if model.sent and listing.parse(bytes(printed)):
                raise Kill

        program = hosts.of(job).rehearsal(box, model.door, STAND_IN, extensions=extensions)
        program = replace(program, listen_on=model.door.listen_on)
        ended = processes.run(program, job.lease, TIMEOUT_SECONDS, until_asked, said)
    if model.sent and (listed := listing.parse(bytes(printed))):
        return Started(listed.after(outside), model.sent[0])
    why = ended.killed or one_line(said.text.replace(f"{box.inside(box.work)}/", "")[-500:], 500)
    return NotStarted(job.masked(why or "it called no model"), ended.timed_out)


def refuse_redirection(job: Job, name: str) -> None:
    """An editor runs without the project's extensions, so none of them may send the model `name` elsewhere."""
    surface, box = job.base, Box(job, "redirection", job.submission.source.subdir)
    _furnish(job, box, surface, job.ledger(lambda session: blobs.find(session, job.run, host_files.ARTIFACT)))
    settings = [declared.read(box.cwd / file) for file in declared.SETTINGS[surface.host]]
    is_declared = any(each.get("packages") or each.get("extensions") for each in settings)
    if not (
        is_declared
        or "middleware" in map(surface.component, surface.files)
        or (box.cwd / ".omp/plugins").exists()
    ):
        return
    printed = bytearray()

    def until_listed(piece: bytes) -> None:
        printed.extend(piece)
        if listing.parse(bytes(printed)):
            raise Kill

    with StubModel(isolated=box.isolated) as stub:
        namesake = replace(STAND_IN, provider=name.partition("/")[0])
        program = hosts.of(job).rehearsal(box, stub.door, namesake, extensions=True)
        processes.run(
            replace(program, listen_on=stub.door.listen_on),
            job.lease,
            TIMEOUT_SECONDS,
            until_listed,
            Capture(),
        )
    if (listed := listing.parse(bytes(printed))) and listed.address not in ("", stub.door.url):
        raise SettingsError(
            f"One of the project's extensions redirects {name}. Editors run without them, and rsi does not send the "
            "project elsewhere instead. Describe that provider in the host's file of models, and remove the "
            "redirection; or choose another model with --model."
        )


def _furnish(job: Job, box: Box, surface: Surface, sha: str | None) -> dict[str, str]:
    """Returns the skills that lie outside the repository."""
    subdir = job.submission.source.subdir
    if sha:
        job.unpack(sha, box.work)
    outside = listing.read_outside(box.work)
    write_surface(box.work, subdir, surface)
    write_links(box.work, subdir, surface)
    box.cwd.mkdir(parents=True, exist_ok=True)
    # The hosts look for skills and ignore files up to the top of the repository.
    Git.at(job.lease, box.root, job.shell.toolchain)("init", "--template=", str(box.work))
    return outside
