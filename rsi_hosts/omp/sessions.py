"""omp's sessions lie in its agent folder, or under XDG_DATA_HOME once the user has moved them there."""

import os
from pathlib import Path

from rsi_hosts.omp.layout import LAYOUT, profile_folder
from rsi_hosts.pi.layout import LAYOUT as PI_LAYOUT
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.pi_family.sessions import FamilySessions, default_store


class OmpSessions(FamilySessions):
    def __init__(self, project: Path) -> None:
        profile, data = profile_folder(os.environ), os.environ.get("XDG_DATA_HOME")
        movable = data and (profile or not os.environ.get(AGENT_FOLDER_VARIABLE))
        moved = Path(data or "", "omp", profile)
        super().__init__(project, moved / "sessions" if movable and moved.exists() else default_store(LAYOUT))
        self._shares_store = self.store == default_store(PI_LAYOUT)

    def host_of_untitled(self, path: str) -> str:
        """Older versions of omp wrote no title."""
        return "omp" if not self._shares_store and path.startswith(f"{self.store}/") else "pi"


SESSIONS = OmpSessions
