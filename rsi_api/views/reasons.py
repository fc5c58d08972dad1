"""Refusals, reasons and notes, in words that need no terminal."""

from rsi_core.errors import RsiError
from rsi_core.text import advice
from rsi_core.wire.views import Problem


def on_page(said: RsiError | Problem | str) -> str:
    if isinstance(said, RsiError):
        said = said.on_page
    return advice.on_page(said if isinstance(said, str) else said.get("on_page") or said["message"])
