"""Where the hosts keep their session files."""

from pathlib import Path

from rsi_cli.host import agent_folder
from rsi_core.layout import LAYOUTS, HostName


def last_used(folder: Path) -> HostName | None:
    """The host with the newest session in this folder."""
    name = f"--{str(folder).strip('/').replace('/', '-')}--"
    found = [
        (path.stat().st_mtime, host)
        for host in LAYOUTS
        for path in (agent_folder(host) / "sessions" / name).glob("*.jsonl")
    ]
    return max(found)[1] if found else None
