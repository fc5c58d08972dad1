"""A worker's process."""

import gc

# What the imports below make stays to the end, so no garbage collection need look at it.
gc.disable()

import click

from rsi_api.service import json_option, service
from rsi_core.errors import UsageError
from rsi_core.runs.steps import QUEUES
from rsi_worker.config import WorkerConfig
from rsi_worker.runtime.app import serve


@click.command()
@click.option("--queues", default=",".join(QUEUES), help="The queues to work on, with commas between them.")
@click.option("--slots", type=click.IntRange(1, 1024), default=4, help="How many steps to run at once.")
@json_option
def main(queues: str, slots: int, as_json: bool) -> None:
    with service(as_json):
        names = [name.strip().lower() for name in queues.split(",")]
        if unknown := [name for name in names if name not in QUEUES]:
            raise UsageError(f'There is no queue "{unknown[0]}". The queues are {", ".join(QUEUES)}.')
        serve(WorkerConfig.load(), names, slots, as_json)


gc.freeze()
gc.set_threshold(50_000)
gc.enable()
main()
