"""How a trial's two harnesses differ."""

import difflib
from collections.abc import Iterable, Sequence

from rsi_core.harness.surface import Change
from rsi_core.text import count, storable
from rsi_core.trials.views import ChangedFile

SHOWN = 20


def of(changes: Iterable[Change]) -> list[ChangedFile]:
    return [_summary(change) for change in changes]


def _summary(change: Change) -> ChangedFile:
    before, after = change.before, change.after
    binary = any(file and file.binary for file in (before, after))
    old, new = (file.text.splitlines() if file and not binary else [] for file in (before, after))
    same = sum(block.size for block in difflib.SequenceMatcher(None, old, new).get_matching_blocks())
    summary = ChangedFile(
        path=storable(change.path), change="modified", added=len(new) - same, removed=len(old) - same
    )
    if before is None or after is None:
        summary["change"] = "deleted" if before else "added"
    elif before.data == after.data:
        summary["change"] = "mode"
    elif old == new and not binary:
        summary["change"] = "line_endings"
    return summary


def describe(file: ChangedFile) -> str:
    words = {"mode": "only its executable bit", "line_endings": "only its line endings"}
    lines = f", +{file['added']} -{file['removed']}" if file["added"] or file["removed"] else ""
    return words.get(file["change"], file["change"]) + lines


def rows(files: Sequence[ChangedFile]) -> list[tuple[str, str]]:
    rest = [(f"and {count(len(files) - SHOWN, 'more file')}", "")] if len(files) > SHOWN else []
    return [(file["path"], describe(file)) for file in files[:SHOWN]] + rest


def sentence(files: Sequence[ChangedFile]) -> str:
    listed = "; ".join(f"{path} ({how})" if how else path for path, how in rows(files))
    return f"The candidate differs from the baseline in {count(len(files), 'file')}: {listed}."
