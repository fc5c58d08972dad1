"""Finding the `setup` and the verifier of a batch's repository that lacks them, as `rsi init` would.

The commands come from the repository's own files, so they run as its own `setup` and verifier would, and with no
more trust.
"""

import posixpath
import re
from dataclasses import dataclass, field
from functools import partial

import rsi_hosts
from rsi_core.detect import Codebase, Proposal, detect
from rsi_core.detect.findings import searchable
from rsi_core.detect.search import Pair, search
from rsi_core.errors import RsiError, SetupFailed
from rsi_core.harness.folder import write_surface
from rsi_core.harness.surface import Surface
from rsi_core.runs import tryouts
from rsi_core.settings.schema import Resolved, Settings
from rsi_core.wire.views import Detection, TryoutView
from rsi_worker.process import bounded
from rsi_worker.runtime import scratch
from rsi_worker.runtime.job import Job
from rsi_worker.workspaces.project_files import confine_links
from rsi_worker.workspaces.workspace import Workspace

_KEYS = ("setup", "verifier")
_SUBMODULE = re.compile(r"^[ \t]*path[ \t]*=(.*\S)", re.M)
_CPU_SECONDS = 20


def complete(job: Job, resolved: Resolved, surface: Surface) -> tuple[Resolved, Detection | None]:
    """The settings with the commands that work. A command that the settings leave empty is not looked for."""
    settings = resolved.settings
    given = {key: getattr(settings, key) or "" for key in _KEYS if key in resolved.sources}
    # Nobody was asked whether a fake run may do without a sandbox.
    if len(given) == len(_KEYS) or (job.run.fake and not job.config.sandbox):
        return resolved, None
    with job.lease.off_the_clock():
        code = _codebase(job, surface)
        reading = partial(detect, code, only_build_files=not job.config.sandbox)
        try:
            detected = bounded.call(reading, job.lease, _CPU_SECONDS) if job.stranger else reading()
        except RsiError as error:
            note = job.masked(f"nothing was detected. {error}")
            return resolved, Detection(setup=None, verifier=None, note=note)
    setups, verifiers = detected.options(given)
    if all(each.given for each in (*setups, *verifiers)):
        nothing = Detection(setup=None, verifier=None, note="no verifier is set, and none was detected")
        return resolved, None if "verifier" in given else nothing
    trying = _Tryouts(job, settings, surface, code)
    if settings.verifier and trying.attempt(None, verifiers[0]) in ("passed", "tests_failed", "killed"):
        return resolved, None

    setup, verifier = search(setups, verifiers, code, trying.attempt)
    if verifier and trying.views[setup, verifier]["ending"] == "failed":
        # Its output names no test, so nothing shows that it runs any.
        verifier = None
    chosen = {
        key: each for key, each in zip(_KEYS, (setup, verifier), strict=True) if each and key not in given
    }
    said = [f"detected the {key} `{each.command}` ({each.reason})" for key, each in chosen.items()]
    if lacking := [key for key in _KEYS if key not in given and key not in chosen]:
        said += trying.why_none(lacking)
    commands = {key: each.command for key, each in chosen.items()}
    update = {
        "settings": settings.model_copy(update=commands),
        "sources": resolved.sources | dict.fromkeys(commands, "detection"),
    }
    found = Detection(
        setup=commands.get("setup"), verifier=commands.get("verifier"), note=job.masked("; ".join(said))
    )
    return resolved.model_copy(update=update), found if said else None


def _codebase(job: Job, surface: Surface) -> Codebase:
    """A copy of the files that a probe gets, in which no link leads to one of the worker's."""
    subdir = job.submission.source.subdir
    (root := job.folder.resolve() / "detection").mkdir()
    job.unpack(str(job.artifacts.get("snapshot") or job.find("snapshot")), root)
    write_surface(root, subdir, surface)
    confine_links(root)
    (root / subdir).mkdir(parents=True, exist_ok=True)
    modules = (
        posixpath.relpath(path.strip(), subdir or ".")
        for path in _SUBMODULE.findall(searchable(root / ".gitmodules"))
    )
    return Codebase(
        root / subdir,
        root,
        rules=[layout.default_rules for layout in rsi_hosts.layouts()],
        submodules=[path for path in modules if not path.startswith("..")],
    )


@dataclass
class _Tryouts:
    job: Job
    settings: Settings
    surface: Surface
    code: Codebase
    views: dict[Pair, TryoutView] = field(default_factory=dict)

    def attempt(self, setup: Proposal | None, verifier: Proposal | None) -> str:
        if (setup, verifier) not in self.views:
            self.views[setup, verifier] = self._try(setup, verifier)
        return self.views[setup, verifier]["ending"]

    def _try(self, setup: Proposal | None, verifier: Proposal | None) -> TryoutView:
        commands = {"setup": setup and setup.command, "verifier": verifier and verifier.command}
        name = f"tryout{len(self.views)}"
        try:
            workspace = Workspace(
                self.job, self.settings.model_copy(update=commands), self.surface, name=name
            )
            return workspace.try_out(self.code.submodules)
        except SetupFailed as error:
            if setup and setup.given:
                raise
            return tryouts.setup_failed(error.output)
        finally:
            scratch.remove(self.job.folder / name)

    def why_none(self, lacking: list[str]) -> list[str]:
        """For each of these settings, the first proposal that did not work."""
        failures: dict[str, str] = {}
        for (setup, verifier), view in self.views.items():
            key, culprit = ("setup", setup) if view["ending"] == "setup_failed" else ("verifier", verifier)
            if culprit and key in lacking:
                failures.setdefault(key, f"no {key} is used, since for `{culprit.command}` {view['detail']}")
        if "verifier" in lacking:
            failures.setdefault("verifier", "no verifier is set, and none was detected")
        return list(failures.values())
