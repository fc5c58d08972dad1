"""Have the judge choose, blind, among the finals and today's surface."""

import random
from dataclasses import replace

from rsi_core.missions import assembly, replies
from rsi_core.runs.steps import Chosen, EditorStep
from rsi_worker.agents import editor
from rsi_worker.runtime.job import Job


def run(job: Job) -> Chosen:
    seed, probes = random.randrange(2**31), job.step.expect(EditorStep).probes
    shuffled = random.Random(seed).sample(probes, len(probes))
    ids = {f"c{position}": label for position, label in enumerate(shuffled)}
    attempts = [replace(editor.evidence(job, label), label=name) for name, label in ids.items()]
    brief = assembly.select(job.submission.task, attempts, job.settings)
    answer = editor.ask(job, "select", brief, lambda reply: replies.parse_choice(reply, list(ids)))
    if answer.refusal:
        job.notes.append(f"the judge gave no valid answer, so the first final stands: {answer.refusal}")
    label = ids[answer.value] if answer.value else None
    return Chosen(label=label, seed=seed, ids=ids, retried=answer.retried, mission=answer.mission)
