"""The hosts that a project's settings name besides the one that runs, and their surfaces in the checkout."""

from rsi_cli.project import checkout
from rsi_cli.project.location import Project
from rsi_core.harness.surface import Surface
from rsi_core.settings.schema import Settings
from rsi_hosts import choice


def surfaces(project: Project, settings: Settings) -> list[Surface]:
    return [checkout.surface_of(project, host) for host in choice.others(settings.hosts, project.host)]
