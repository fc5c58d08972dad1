"""Cutting a session's text down to what may be kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rsi_core.text import inert, plain, storable
from rsi_core.text.masking import MIN_KNOWN_CHARS, mask

LINE_BREAK = " ⏎ "
# Masking sees this much beyond the cut, so that the cut leaves no half of a secret unrecognised.
_MARGIN = 600
_HOME = re.compile(r"(?<![\w.~-])/(?:(?:Users|home)/[\w.-]+|root)(?![\w.-])")
_CD_HERE = re.compile(r"""^cd ["']?\.["']? *(?:&&|;) *""")


@dataclass(frozen=True)
class Excerpts:
    cwd: str
    secrets: Sequence[str] = ()

    def of(self, text: str, size: int = 240) -> str:
        """One masked line, with paths as seen from the session's folder."""
        if len(text := text.strip()) > size + _MARGIN:
            text = text[: size + _MARGIN].rsplit(None, 1)[0] + " …"
        text = self.masked(plain(text))
        line = inert(LINE_BREAK.join(filter(None, (" ".join(line.split()) for line in self._lines(text)))))
        return line if len(line) <= size else line[: size - 1] + "…"

    def name(self, text: str) -> str:
        # Most names of tools are too short to be secrets, and skip the masking.
        return text if len(text) < MIN_KNOWN_CHARS and text.isalpha() else self.of(text)

    def starts(self, texts: list[str], size: int) -> list[str]:
        """Each text's start, masked. Few hold a secret, and one search of all is much cheaper than one of each."""
        texts = [storable(text[: size + _MARGIN]) for text in texts]
        clean = self.masked(joined := "\n".join(texts)) == joined
        return [(text if clean else self.masked(text))[:size] for text in texts]

    def masked(self, text: str) -> str:
        return mask(text, [secret for secret in self.secrets if secret in text])

    def _lines(self, text: str) -> list[str]:
        if len(self.cwd) > 1 and self.cwd in text:
            here = rf"(?<![\w.~-]){re.escape(self.cwd)}"
            text = re.sub(rf"{here}/?(?![\w.-])", ".", re.sub(rf"{here}/(?=[\w.])", "", text))
        return _CD_HERE.sub("", _HOME.sub("~", text)).split("\n")
