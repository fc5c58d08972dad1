"""The baseline: a k=1 run as a Celery canvas of empty tasks, with a Redis result backend."""

import os

from celery import Celery, Signature, chain, chord

app = Celery("canvas", broker=os.environ.get("CANVAS_URL"), backend=os.environ.get("CANVAS_URL"))
# With less, a threaded worker idles for most of a second whenever it has used up what it fetched.
app.conf.worker_prefetch_multiplier = 0
WORKER = ["-m", "celery", "-A", "canvas", "worker", "-P", "threads", "--without-mingle", "--without-gossip"]
WORKER += ["--without-heartbeat"]


@app.task(name="step")
def step() -> None:
    pass


def run() -> Signature:
    candidates = [chain(step.si(), step.si()) for _ in ("inv", "dom")]
    return chain(step.si(), step.si(), chord(candidates, step.si()), step.si())
