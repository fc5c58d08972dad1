"""Submitting runs through the API itself, which is far quicker than starting the command line for each."""

import hashlib
import io
import json
import secrets
import tempfile
from pathlib import Path

from rsi_core.harness.folder import read_surface
from rsi_core.repositories import snapshot
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.support.users import eventually


class Submitter:
    def __init__(self, client):
        self.client = client
        with tempfile.TemporaryDirectory() as name:
            folder, archive = Path(name), io.BytesIO()
            (folder / "AGENTS.md").write_text("# Rules\n")
            (folder / "main.py").write_text("print('hello')\n")
            snapshot.pack(folder, {"main.py"}, archive)
            surface = read_surface(folder, "", PI).model_dump_json().encode()
        self.source = {"type": "checkout", "subdir": "", "commit": None, "warnings": []}
        self.source |= {"snapshot": self._upload(archive.getvalue()), "surface": self._upload(surface)}

    def _upload(self, data):
        self.client.put(f"/blobs/{(sha := hashlib.sha256(data).hexdigest())}", io.BytesIO(data))
        return sha

    def body(self, kind="probe", fake="valid", settings=None, **fields):
        """Each run has a project of its own, unless `project` names one."""
        project = fields.pop("project", f"project-{secrets.token_hex(4)}")
        overrides = [{"source": "the test", "values": settings or {}}]
        about = {
            "kind": kind,
            "task": "tidy up",
            "project": project,
            "origin": project,
            "key": secrets.token_hex(16),
        }
        return about | {"source": self.source, "overrides": overrides, "fake": fake} | fields

    def trial(self, max_rollouts, tasks=20):
        """The fields that `body` needs for a trial."""
        snapshot = self.source["snapshot"]
        suite = [
            {"task": {"id": f"t{n}", "prompt": f"do {n}", "check": "true"}, "snapshot": snapshot}
            for n in range(tasks)
        ]
        trial = {"max_rollouts": max_rollouts, "surface": self.source["surface"]}
        source = self.source | {"snapshot": None}
        return {"source": source, "suite": self._upload(json.dumps(suite).encode()), "trial": trial}

    def search(self, max_rollouts, check="true", training=4, held_out=2):
        """The fields that `body` needs for a search."""
        sides = ["training"] * training + ["held-out"] * held_out
        tasks = [
            {"id": f"t{n}", "prompt": f"do task{n}", "check": check, "group": f"g{n}", "split": side}
            for n, side in enumerate(sides)
        ]
        suite = [{"task": task, "snapshot": self.source["snapshot"]} for task in tasks]
        evolution = {"max_rollouts": max_rollouts, "seed": 1}
        return {"suite": self._upload(json.dumps(suite).encode()), "evolution": evolution}

    def submit(self, *args, **fields):
        return self.client.post("/runs", self.body(*args, **fields), repeatable=True)

    def status(self, run):
        return self.client.get(f"/runs/{run['run']}")

    def until(self, run, condition, seconds=200):
        return eventually(lambda: condition(status := self.status(run)) and status, seconds)

    def ended(self, run):
        return self.until(run, lambda status: status["state"] == "done" and not status["reserved_usd"])
