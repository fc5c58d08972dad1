"""Why a run ended, in words that need no terminal."""

from rsi_core.settings import trust
from rsi_core.wire.views import Problem


def on_page(reason: Problem) -> str:
    """The advice to trust a repository is exchanged here, since other errors quote the messages that give it."""
    return (reason.get("on_page") or reason["message"]).replace(trust.REMEDY, trust.REMEDY_ON_PAGE)
