"""What a command tells the extension that started it, besides its output."""

import io
import json
import os
from contextlib import redirect_stdout

from rsi_cli.render.benefit import no_sign
from rsi_cli.render.review import show_review
from rsi_core.wire.views import Review

_FILE = "RSI_EVENTS_FILE"


def question(run: str, review: Review) -> None:
    """With no terminal, the review is left open. The extension shows this text, and approves this digest."""
    if os.environ.get(_FILE) and not review["blocked"]:
        with redirect_stdout(io.StringIO()) as text:
            show_review(review, reverting=False, to_stderr=False)
        about = {"run": run, "label": review["label"], "digest": review["digest"], "folder": os.getcwd()}
        _post({"question": about | {"review": text.getvalue(), "warning": no_sign(review.get("benefit"))}})


def written() -> None:
    """The harness has changed, so the host has to load it again."""
    _post({"written": True})


def _post(event: dict[str, object]) -> None:
    # The file is gone if the host has ended, and the command goes on.
    if os.path.isfile(path := os.environ.get(_FILE, "")):
        with open(path, "a") as file:
            file.write(json.dumps(event) + "\n")
