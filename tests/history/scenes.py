"""Histories as anyone might write them, and the places that they travel to."""

from datetime import UTC, datetime
from uuid import uuid4

from rsi_cli.api import uploads
from rsi_core.harness.surface import Change, File
from rsi_core.history.records import History, PastAdoption, PastLesson, PastRun

THEN = datetime(2025, 3, 4, 5, 6, 7, tzinfo=UTC)
SCRIPT = ".pi/skills/pack/scripts/pack.sh"


def lesson(**fields):
    usual = {
        "cue": "packing a parcel",
        "text": "Weigh it first.",
        "evidence": "ref0 did not",
        "confidence": 0.8,
    }
    standing = {"standing": "earned", "basis": "its adoption won a trial"}
    return PastLesson(**{"id": uuid4(), "created": THEN} | usual | standing | fields)


def change(path, before, after, executable=False):
    sides = (None if data is None else File(data=data, executable=executable) for data in (before, after))
    return Change(path=path, real=path, before=next(sides), after=next(sides))


def history(*adoptions, domain="shop", **run_fields):
    """One run, and an adoption from it for each set of fields."""
    common = {"created": THEN, "domain": domain, "user": "author"}
    usual = {
        "id": uuid4(),
        "kind": "loop",
        "task": "pack it",
        "host": "pi",
        "fake": False,
        "outcome": "adopted",
    }
    run = PastRun(**common | usual | run_fields)
    entry = common | {"run": run.id, "slug": "pack-it", "label": "final0"}
    return History(
        runs=[run], adoptions=[PastAdoption(**entry | {"id": uuid4()} | each) for each in adoptions]
    )


def load(client, project, sent):
    """Import as a program would that does without the CLI's checks."""
    data = sent if isinstance(sent, str) else sent.model_dump_json()
    return client.post("/history", {"project": project, "history": uploads.send(client, data.encode())})


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
