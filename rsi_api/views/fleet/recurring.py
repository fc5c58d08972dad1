"""What recurs across a batch's repositories: friction, and the findings of lints. The most widespread comes first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from rsi_api.ledger.runs import measures
from rsi_core.evidence.friction import Friction
from rsi_core.text.words import natural
from rsi_core.wire.batches import FindingGroup, FrictionView, RepositoryView


def distinct(rows: Iterable[RepositoryView]) -> int:
    """A list may have one repository several times, with other refs or tasks."""
    return len({row["project"] for row in rows})


def friction(met: Sequence[tuple[RepositoryView, Friction]]) -> list[FrictionView]:
    """One view for each error, with its first occurrence as the example."""
    groups = defaultdict(list)
    for row, each in met:
        groups[each.error].append((row, each))
    views = []
    for error, group in groups.items():
        first, example = group[0]
        views.append(
            FrictionView(
                error=error,
                repositories=distinct(row for row, _ in group),
                times=sum(each.times for _, each in group),
                repo=first["repo"],
                run=str(first["run"]),
                call=example.call,
                said=example.said,
            )
        )
    return sorted(views, key=lambda each: (-each["repositories"], -each["times"], each["error"]))


def findings(rows: Sequence[RepositoryView]) -> list[FindingGroup]:
    groups = defaultdict(list)
    for row in sorted(rows, key=lambda row: natural(row["repo"])):
        for each in row["findings"] or ():
            groups[each["kind"], measures.gist(each)].append((row, each))
    views = []
    for (kind, finding), group in groups.items():
        first, example = group[0]
        views.append(
            FindingGroup(
                kind=kind,
                finding=finding,
                repositories=distinct(row for row, _ in group),
                times=len(group),
                repos=list(dict.fromkeys(row["repo"] for row, _ in group)),
                repo=first["repo"],
                path=example["path"],
                line=example["line"],
                message=example["message"],
            )
        )
    return sorted(views, key=lambda each: (-each["repositories"], -each["times"], each["finding"]))
