"""Finding the project's settings that choose a model, as the user's host would find them."""

from pathlib import Path

import rsi_hosts
from rsi_cli.project import host
from rsi_cli.project.location import Project
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.text import storable


def of(project: Project) -> ModelChoice:
    """A host reads only the folder that it starts in, which may be any from the user's up to the project's."""
    here = Path.cwd() if Path.cwd().is_relative_to(project.folder) else project.folder
    loading = rsi_hosts.get(project.host).loading
    for folder in (here, *here.parents):
        if not folder.is_relative_to(project.folder):
            break
        choice = loading.model_choice(folder.joinpath)
        if choice.keys and loading.trusts(folder, host.agent_folder(project.host)):
            return choice.model_copy(update={"cwd": storable(str(here))})
    return ModelChoice(cwd=str(here))
