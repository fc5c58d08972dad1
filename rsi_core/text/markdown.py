"""Writing Markdown, with untrusted text escaped."""

import re
from collections.abc import Sequence

from rsi_core.text import inert


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([escaped(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if rows else "None."


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#!$@]|^[-+=]", r"\\\g<0>", " ".join(inert(text).split()))
