"""What a run offers for adoption, whichever source its candidates came from."""

from collections.abc import Sequence

from rsi_core.runs.results import Results
from rsi_core.runs.steps import Diagnosed, Edited, Suggested, Suggestion
from rsi_core.text import one_line


def labels(results: Results) -> list[str]:
    return [*differing(results), *suggestions(results)]


def differing(results: Results) -> list[str]:
    """The loop's finals whose surface is not today's."""
    finals = results.of("compose")
    return sorted(label for label, result in finals.items() if isinstance(result, Edited) and result.differs)


def suggestions(results: Results) -> dict[str, Suggestion]:
    """A model's answer to some friction takes the place of the drafted one. The other drafts stand."""
    suggested, diagnosed = results.get("suggest"), results.get("diagnose")
    written = diagnosed.suggestions if isinstance(diagnosed, Diagnosed) else []
    answered = {each.aim.key for each in written if each.aim}
    drafted = suggested.suggestions if isinstance(suggested, Suggested) else []
    standing = [each for each in drafted if not (each.aim and each.aim.key in answered)]
    return {each.label: each for each in (*written, *standing)}


def doubt(results: Results, label: str) -> str | None:
    """Why a person should look at a candidate, if its editor has kept a name that was not found."""
    made = results.get(f"propose:{label}") or results.get(f"compose:{label}")
    return not_found(label, made.missing) if isinstance(made, Edited) and made.missing else None


def not_found(label: str, missing: Sequence[str]) -> str:
    return f"{label} names what was not found in the project: {one_line(', '.join(missing), 400)}"


def notes(results: Results, label: str) -> str:
    """Why a candidate was made, in its maker's words."""
    made = (
        results.get(f"propose:{label}") or results.get(f"compose:{label}") or suggestions(results).get(label)
    )
    return made.notes if isinstance(made, Edited | Suggestion) else ""
