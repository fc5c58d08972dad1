"""Diffs, and what the gate shows."""

from rsi_cli.output import say
from rsi_cli.render import search
from rsi_cli.render.benefit import no_sign, show_no_sign
from rsi_cli.render.table import show_table
from rsi_core.runs import wording
from rsi_core.wire.views import FileHashes, Review


def show_diff(diff: str, err: bool = False) -> None:
    in_header = False
    for line in diff.removesuffix("\n").split("\n"):
        in_header = line.startswith("diff --git") or (in_header and not line.startswith("@@"))
        colour = None if in_header else {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
        say(line, colour, bold=in_header, err=err)


def show_review(review: Review, reverting: bool, to_stderr: bool) -> None:
    rows = [(_verb(file), _describe(file)) for file in review["files"]]
    rows += [
        ("script", f"{file['path']}\nsha256 {file['after']}")
        for file in review["files"]
        if file["path"] in review["scripts"]
    ]
    rows += [("always on", _growth(*review["always_on"])), ("in total", _growth(*review["total"]))]
    if not reverting:
        before = ", ".join(review["verifier_before"])
        rows += [("verifier", f"{before} before, {review['verifier_after']} after")] if before else []
        rows.append(("evidence", "\n".join(filter(None, [wording.sign(review), *review["evidence"]]))))
        # A search's notes are shown with their edits.
        if review["notes"] and "search" not in review:
            rows.append(("editor's notes" if before else "notes", review["notes"]))
    rows += [("warning", warning) for warning in (*review["warnings"], review["blocked"]) if warning]

    # A search has its conclusion in place of this.
    if "search" not in review:
        show_no_sign(no_sign(review.get("benefit")), to_stderr)
    say(err=to_stderr)
    show_diff(review["diff"], to_stderr)
    if "pruning" in review:
        from rsi_cli.render import pruning

        pruning.show(review["pruning"], err=to_stderr)
    if "search" in review:
        search.show_edits(review["search"], to_stderr)
    say(err=to_stderr)
    say(wording.extent(review, reverting), bold=True, err=to_stderr)
    show_table(rows, err=to_stderr)
    say(err=to_stderr)
    if "search" in review:
        search.show_conclusion(review["search"], to_stderr)


def _verb(file: FileHashes) -> str:
    return "added" if file["before"] is None else "removed" if file["after"] is None else "modified"


def _describe(file: FileHashes) -> str:
    link = f", which is {file['real']} through a link" if file["real"] != file["path"] else ""
    return f"{file['path']}{link}  ({(file['before'] or 'none')[:10]} -> {(file['after'] or 'none')[:10]})"


def _growth(before: int, after: int) -> str:
    return f"{before:,} -> {after:,} characters ({after - before:+,})"
