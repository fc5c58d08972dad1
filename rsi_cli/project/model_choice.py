"""Finding the project's settings that choose a model, as the user's host would find them."""

from pathlib import Path

from rsi_cli.project import host
from rsi_cli.project.location import Project
from rsi_core.settings import model_choice
from rsi_core.settings.files import read_object
from rsi_core.settings.model_choice import ModelChoice
from rsi_core.text import storable


def of(project: Project) -> ModelChoice:
    """A host reads only the folder that it starts in, which may be any from the user's up to the project's."""
    here = Path.cwd() if Path.cwd().is_relative_to(project.folder) else project.folder
    for folder in (here, *here.parents):
        if not folder.is_relative_to(project.folder):
            break
        choice = model_choice.read(project.host, folder.joinpath)
        if choice.keys.stated and not (project.host == "pi" and _is_distrusted(folder)):
            return choice.model_copy(update={"cwd": storable(str(here))})
    return ModelChoice(cwd=str(here))


def _is_distrusted(folder: Path) -> bool:
    """pi ignores the settings of a folder that the user has declined to trust. The nearest decision counts."""
    agent = host.agent_folder("pi")
    decisions = read_object(agent / "trust.json")
    for each in (folder, *folder.parents):
        if isinstance(trusted := decisions.get(str(each)), bool):
            return not trusted
    return read_object(agent / "settings.json").get("defaultProjectTrust") == "never"
