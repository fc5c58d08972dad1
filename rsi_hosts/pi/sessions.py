"""pi's sessions lie in its agent folder, or where `sessionDir` in its settings says."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_core.settings.files import read_object
from rsi_hosts.pi.layout import LAYOUT
from rsi_hosts.pi_family.sessions import FamilySessions, default_store


class PiSessions(FamilySessions):
    def __init__(self, project: Path) -> None:
        super().__init__(project, default_store(LAYOUT))

    def configured_folders(self) -> Iterator[str]:
        for path in (self.project / LAYOUT.settings, self.store.with_name("settings.json")):
            # pi, too, goes on without settings that it cannot read.
            with suppress(SettingsError, OSError):
                name = read_object(path).get("sessionDir") if b"sessionDir" in path.read_bytes() else None
                if isinstance(name, str):
                    yield name


SESSIONS = PiSessions
