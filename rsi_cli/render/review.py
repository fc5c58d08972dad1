"""Diffs, and what the gate shows."""

from rsi_cli.output import say
from rsi_cli.render.benefit import no_sign, show_no_sign
from rsi_cli.render.table import show_table
from rsi_core.text import count
from rsi_core.wire.views import FileHashes, Review


def show_diff(diff: str, err: bool = False) -> None:
    in_header = False
    for line in diff.removesuffix("\n").split("\n"):
        in_header = line.startswith("diff --git") or (in_header and not line.startswith("@@"))
        colour = None if in_header else {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
        say(line, colour, bold=in_header, err=err)


def show_review(review: Review, reverting: bool, to_stderr: bool) -> None:
    benefit = review.get("benefit")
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
        sign = [benefit["text"]] if benefit and benefit["shown"] else []
        rows.append(("evidence", "\n".join([*sign, *review["evidence"]])))
        rows += [("editor's notes" if before else "notes", review["notes"])] if review["notes"] else []
    rows += [("warning", warning) for warning in (*review["warnings"], review["blocked"]) if warning]

    show_no_sign(no_sign(benefit), to_stderr)
    say(err=to_stderr)
    show_diff(review["diff"], to_stderr)
    files = count(len(review["files"]), "file") + (f" of {review['branch']}" if review["branch"] else "")
    say(err=to_stderr)
    say(f"{'Reverting ' if reverting else ''}{review['label']} changes {files}", bold=True, err=to_stderr)
    show_table(rows, err=to_stderr)
    say(err=to_stderr)


def _verb(file: FileHashes) -> str:
    return "added" if file["before"] is None else "removed" if file["after"] is None else "modified"


def _describe(file: FileHashes) -> str:
    link = f", which is {file['real']} through a link" if file["real"] != file["path"] else ""
    return f"{file['path']}{link}  ({(file['before'] or 'none')[:10]} -> {(file['after'] or 'none')[:10]})"


def _growth(before: int, after: int) -> str:
    return f"{before:,} -> {after:,} characters ({after - before:+,})"
