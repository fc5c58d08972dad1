"""What rsi writes into the agent folder of either host."""

import json
from collections.abc import Sequence
from pathlib import Path

from rsi_hosts.pi_family.agent_folder import one_model
from rsi_hosts.pi_family.layout import AGENT_FOLDER_VARIABLE
from rsi_hosts.protocol import Endpoint, Extension, Model

KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")
_MARK = b"// Written by `rsi init`"


def _extension(command: Sequence[str]) -> bytes:
    head = f", which replaces any change to it.\nconst COMMAND = {json.dumps(command)};\n\n"
    return _MARK + head.encode() + Path(__file__).with_name("rsi.js").read_bytes()


EXTENSION = Extension("extensions/rsi.js", _MARK, _extension)


def configure(models_file: str, folder: Path, model: Model, endpoint: Endpoint) -> dict[str, str]:
    (folder / models_file).write_text(json.dumps(one_model(model, endpoint)))
    return {AGENT_FOLDER_VARIABLE: str(folder)}
