"""How the changes between two batches are described: on the command line, on pages and to the webhook."""

from rsi_core.text import count
from rsi_core.wire.changes import Change, Changes

HEADER = ("what", "repository", "change")


def sections(changes: Changes) -> dict[str, list[Change]]:
    """By their headings. Empty ones are left out."""
    every = {
        "New": changes["new"],
        "Worse": changes["worse"],
        "Fixed or better": changes["fixed"],
        "Different, but no more than chance can explain": changes["unclear"],
    }
    return {heading: found for heading, found in every.items() if found}


def row(change: Change) -> tuple[str, str, str]:
    """The cells under `HEADER`."""
    subject, before, after = change["subject"], change["before"], change["after"]
    where = change["repo"] or ("all" if subject == "pass rate" else "several")
    if not (before and after):
        return subject, where, change["what"]
    if subject == "pass rate":
        return (
            subject,
            where,
            f"{after[0]:,} of {after[1]:,} passed, and before {before[0]:,} of {before[1]:,}",
        )
    doubt = "" if before[0] or change["regression"] else "; that may be chance"
    met = f"in {after[0]:,} of {count(after[1], 'probe')}, and before in {before[0]:,} of {before[1]:,}"
    return subject, where, f"{change['what']} ({met}{doubt})"


def uncompared(changes: Changes) -> list[tuple[str, ...]]:
    return [(each["repo"], each["reason"]) for each in changes["uncompared"]]


def regressions(changes: Changes) -> list[Change]:
    return [change for change in (*changes["worse"], *changes["new"]) if change["regression"]]


def verdict(changes: Changes) -> str:
    batch, since, compared = changes["batch"], changes["since"], changes["compared"]
    if not compared:
        return f"Batch {batch} cannot be compared with {since}: no repository has evidence in both."
    counts = f"{len(changes['new']):,} new, {len(changes['worse']):,} worse, {len(changes['fixed']):,} fixed"
    extent = f"{compared:,} of {compared + len(changes['uncompared']):,} repositories compared"
    said = "is worse than" if changes["is_worse"] else "is not shown to be worse than"
    return f"Batch {batch} {said} {since}: {counts} ({extent})."


def command(batch: str, since: str) -> str:
    return f"rsi bulk report {batch} --since {since}"
