"""The programs and generated files that a probe finds. They are stored, since an editor's worker may differ."""

import posixpath
from collections.abc import Callable, Iterable

from rsi_core.harness.folder import real_paths
from rsi_core.harness.guards.references import commands, observed
from rsi_core.harness.guards.references.project import Project
from rsi_core.harness.guards.references.reference import Reference
from rsi_core.harness.surface import Surface
from rsi_core.limits import MIB
from rsi_core.record import Record
from rsi_worker.process import processes
from rsi_worker.runtime.job import Job
from rsi_worker.sandbox.box import Box
from rsi_worker.workspaces.project_files import ProjectFiles

_NAME = "inventory"
# It prints the programs, a line with a slash alone, and the files that git neither tracks nor ignores.
_LIST = """
IFS=:
for folder in $PATH "$HOME"/.local/bin "$HOME"/*/bin "$HOME"/.*/bin .*/bin */bin \\
    node_modules/.bin */node_modules/.bin; do ls "$folder/"; done 2>/dev/null
echo /
git -c core.quotePath=false ls-files --others --exclude-standard --full-name :/
"""
_MAX_BYTES = 16 * MIB


class Inventory(Record):
    # None if they could not be listed.
    programs: list[str] | None = None
    # What `setup` and the verifier have made, from the repository's root.
    files: list[str] = []


def take_once(job: Job, box: Box) -> None:
    """`box` holds a workspace after `setup`."""
    if job.find(_NAME):
        return
    output = bytearray()

    def collect(piece: bytes) -> None:
        output.extend(piece[: max(0, _MAX_BYTES - len(output))])

    processes.run(box.program(["sh", "-c", _LIST]), job.lease, job.timeout, collect, processes.Capture())
    programs, whole, files = output.decode(errors="replace").partition("\n/\n")
    if whole:
        found = Inventory(programs=sorted(set(programs.splitlines())), files=files.splitlines())
        job.save(_NAME, found.model_dump_json().encode())


def projects(job: Job, files: ProjectFiles, probes: Iterable[str]) -> Callable[[Surface], Project]:
    """A function from a harness to all that an agent would find in the project with that harness.

    What the agent ran or made in the `probes` counts as found.
    """
    inventory = Inventory.model_validate_json(job.read(_NAME)) if job.find(_NAME) else Inventory()
    subdir, listing, settings = job.submission.source.subdir, files.listing, job.settings
    unlisted = {*listing.withheld, *inventory.files}
    seen = [each for own in (settings.setup, settings.verifier) for each in commands.references(own or "")]
    seen += [Reference("program", tool) for tool in job.base.layout.tools]
    for label in probes:
        seen += observed.ran(job.trajectory(label).actions)
        unlisted |= observed.changed(job.read(f"{label}.work").decode())
    others = set(listing.paths) - set(listing.withheld) - real_paths(job.base, subdir).keys()

    def with_harness(surface: Surface) -> Project:
        # A file that is reached through a link has two paths.
        own = {posixpath.join(subdir, path) for path in surface.files} | real_paths(surface, subdir).keys()
        return Project(
            paths=others | own,
            # A name that only the harness mentions does not count as found in the project.
            read=lambda path: files.text(path) if path in others else "",
            subdir=subdir,
            unlisted=unlisted,
            programs=inventory.programs,
            seen=seen,
        )

    return with_harness
