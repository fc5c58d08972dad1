"""Auto mode. It goes through the same gate, and the cluster decides what it may approve."""

from collections.abc import Mapping

from rsi_cli.adoption import gate
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.project.location import Project
from rsi_cli.sessions import news
from rsi_core.errors import RsiError, Unreachable
from rsi_core.wire.views import AdoptionView, OtherHost, ProjectView, RunView

MAX_REVERTS = 3


def revert_regressed(client: Client, here: Project, project: ProjectView) -> None:
    """The newest is reverted first, so that a later change does not conflict with an earlier revert."""
    regressed = [
        watched["adoption"] for watched in reversed(project["watched"]) if watched["adoption"]["regressed"]
    ]
    done = 0
    for adoption in regressed:
        number, run = adoption["adoption"], lookup.run(client, int(adoption["run"]))
        key = f"{number} {adoption['created']}"
        if done < MAX_REVERTS and _act(
            client, here, run, {"revert": int(number)}, f"revert {adoption['entry']}"
        ):
            line = f"Auto mode reverted {adoption['entry']}, which had regressed in two sessions in a row."
            news.post(here, {f"reverted {key}": line, f"regressed {key}": ""})
            done += 1


def adopt_grounded(client: Client, here: Project, run: RunView) -> None:
    for offer in run["offers"]:
        label, title = offer["label"], offer["title"]
        if offer["held"]:
            show = f"`rsi adopt {label} --run {run['run']}` shows it"
            line = f"Auto mode held {title}, because {offer['why_held']}. {show}."
            news.post(here, {f"held {title}": line})
        elif adoption := _act(client, here, run, {"label": label}, f"adopt {title}"):
            number, files = adoption["adoption"], ", ".join(adoption["files"])
            line = f"Auto mode adopted {adoption['entry']}: {files}. `rsi revert {number}` undoes it."
            line += "".join(map(_about, adoption.get("other_hosts", [])))
            news.post(here, {f"adopted {number} {adoption['created']}": line})


def _about(other: OtherHost) -> str:
    if other["why_unchecked"]:
        return f" It was not checked on {other['host']}: {other['why_unchecked']}"
    return "".join(
        f" {other['host']} does not see {each['path']}: {each['why']}. {each['fix']}"
        for each in other["missed"]
    )


def _act(
    client: Client, here: Project, run: RunView, what: Mapping[str, object], doing: str
) -> AdoptionView | None:
    try:
        # The working tree usually has uncommitted changes after a session. Conflicts are still refused.
        return gate.decide(client, run, what, yes=True, force=True, auto=True).adoption
    except Unreachable:
        raise
    except RsiError as error:
        news.post(here, {f"{doing} {error.code}": f"Auto mode could not {doing}: {error}"})
        return None
