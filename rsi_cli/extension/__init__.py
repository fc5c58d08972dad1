"""The `/rsi` extension for pi and oh-my-pi, and its copy in the user's agent folder."""

import json
import sys
from pathlib import Path
from typing import Literal

from rsi_cli.project.host import agent_folder
from rsi_core.errors import Refused
from rsi_core.harness.layout import HostName

State = Literal["absent", "current", "stale", "foreign"]
_SOURCE = Path(__file__).with_name("rsi.js")
_MARK = b"// Written by `rsi init`"


def path(host: HostName) -> Path:
    return agent_folder(host) / "extensions/rsi.js"


def state(host: HostName) -> State:
    try:
        found = path(host).read_bytes()
    except FileNotFoundError:
        return "absent"
    return "current" if found == _content() else "stale" if found.startswith(_MARK) else "foreign"


def install(host: HostName) -> None:
    target = path(host)
    if state(host) == "foreign":
        raise Refused(f"{target} is not rsi's, so it was left alone. Move it away to install /rsi.")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(_content())


def _content() -> bytes:
    # The host's PATH may not have rsi, which is often in a virtual environment.
    command = [sys.executable, "-P", "-m", "rsi_cli"]
    head = f", which replaces any change to it.\nconst COMMAND = {json.dumps(command)};\n\n"
    return _MARK + head.encode() + _SOURCE.read_bytes()
