"""The process in which `bounded.call` runs a function. Its input is the call, and its output is the result."""

import pickle
import resource
import sys
from contextlib import suppress

from rsi_core.errors import RsiError, TooLarge


def main(cpu_seconds: int, memory_bytes: int) -> None:
    limits = {resource.RLIMIT_CPU: cpu_seconds, resource.RLIMIT_DATA: memory_bytes, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        # The worker itself may have a lower limit.
        with suppress(ValueError):
            resource.setrlimit(kind, (limit, limit))
    function = pickle.load(sys.stdin.buffer)
    answer: tuple[object, tuple[str, str] | None]
    try:
        answer = function(), None
    except RsiError as error:
        answer = None, (error.code, str(error))
    except MemoryError:
        answer = (
            None,
            (TooLarge.code, f"Reading its files takes more than {memory_bytes >> 20:,} MiB of memory."),
        )
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
