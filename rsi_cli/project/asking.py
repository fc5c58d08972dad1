"""Asking the user's own host what it loads in a project, with no cluster, no model and none of the project's code."""

import json
import os
import posixpath
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from rsi_cli.project import git, host_files
from rsi_cli.project.location import Project
from rsi_core.errors import MissingProgram
from rsi_core.harness.folder import write_links, write_surface
from rsi_core.harness.layout import HostName, binary_variable
from rsi_core.harness.loading import expectations, listing, omp_quiet
from rsi_core.harness.loading.host_files import IGNORE_FILES, TEXTS
from rsi_core.harness.loading.listing import Listing
from rsi_core.harness.surface import Surface
from rsi_core.text import one_line

_SECONDS = 120
# The hosts do not start without a model. It is never called.
_PROVIDER = {"baseUrl": "http://rsi.invalid", "api": "openai-completions", "apiKey": "none"}
_MODELS = {"providers": {"none": {**_PROVIDER, "models": [{"id": "none"}]}}}


@dataclass(frozen=True)
class Answer:
    # The files of the harness that do not take effect, and what the host does instead.
    problems: dict[str, str] = field(default_factory=dict)
    # The real paths of the skills and prompts that it loads, by their commands.
    commands: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Why the host gave no answer.
    failure: str | None = None


def what_loads(project: Project, surface: Surface) -> Answer:
    found = host_files.find(project, surface)
    # A rules file alone is always loaded, and starting a host takes seconds.
    if not found.settings and {*surface.files, *found.files} <= {surface.rules, *IGNORE_FILES}:
        return Answer(notes=found.notes)

    def is_text(path: str) -> bool:
        # omp runs the tools that a package's manifest names, even with extensions off.
        names = (*IGNORE_FILES, "package.json") if surface.host == "pi" else IGNORE_FILES
        return path.endswith(TEXTS) or posixpath.basename(path) in names

    with tempfile.TemporaryDirectory(prefix="rsi-") as name:
        (work := Path(name).resolve() / "work").mkdir()
        host_files.write(project, found, work, is_text)
        texts = {path: file for path, file in surface.files.items() if is_text(path)}
        write_surface(work, project.subdir, surface.model_copy(update={"files": texts}))
        write_links(work, project.subdir, surface)
        (work / project.subdir).mkdir(parents=True, exist_ok=True)
        git.read(work, "init", "--template=")
        try:
            listed = _ask(surface.host, work.parent, work / project.subdir).after(listing.read_outside(work))
        except MissingProgram as error:
            return Answer(notes=found.notes, failure=str(error))
    problems = expectations.problems(Surface.empty(surface.layout), surface, listed, listed.prompt)
    commands = {
        name: each.path for name, each in sorted(listed.in_effect.items()) if each.path.endswith(TEXTS)
    }
    return Answer(problems, commands, found.notes)


def _ask(host: HostName, home: Path, folder: Path) -> Listing:
    if not (binary := shutil.which(wanted := os.environ.get(binary_variable(host)) or host)):
        raise MissingProgram(f"{wanted} is not on PATH")
    (agent := home / "agent").mkdir()
    env = {"PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())), "HOME": str(home)}
    env |= {"PI_CODING_AGENT_DIR": str(agent), "RSI_ONLY_LIST": "1"}
    argv = [os.path.abspath(binary), "--mode", "rpc", "--model", "none/none", "--no-extensions"]
    argv += ["--extension", str(listing.EXTENSION)]
    if host == "pi":
        (agent / "models.json").write_text(json.dumps(_MODELS))
        argv += ["--offline", "--approve", "--no-mcp", "--no-session"]
    else:
        (agent / "models.yml").write_text(json.dumps(_MODELS))
        (agent / "overlay.yml").write_text(json.dumps({**omp_quiet.QUIET, **listing.OMP_SETTINGS}))
        argv += [*omp_quiet.NO_EXTRAS, "--config", str(agent / "overlay.yml")]
        env |= omp_quiet.offline()
    try:
        done = subprocess.run(
            argv, cwd=folder, env=env, input=b"", capture_output=True, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MissingProgram(f"{host} does not start: {one_line(str(error)[-200:], 200)}") from None
    if (listed := listing.parse(done.stdout)) is None:
        said = one_line(done.stderr.decode(errors="replace")[-300:], 300)
        raise MissingProgram(f"{host} does not start: {said}")
    return listed
