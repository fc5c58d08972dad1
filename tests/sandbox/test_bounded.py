"""A repository's files cannot keep the worker's own process busy, or fill its memory."""

import re
import sys
import time
from functools import partial

import pytest

from rsi_core.errors import RsiError, TooLarge, UsageError
from rsi_core.limits import MIB
from rsi_core.repositories.snapshot import check_relative
from rsi_worker.process import bounded
from rsi_worker.runtime.lease import Lease


def call(function, *args, cpu_seconds=60):
    return bounded.call(
        partial(function, *args), Lease(None, 0, 600, time.monotonic()), cpu_seconds, 256 * MIB
    )


def test_a_result_and_an_error_come_back():
    assert call(sorted, "ba") == ["a", "b"]
    with pytest.raises(UsageError, match="not a path inside"):
        call(check_relative, "../a")
    with pytest.raises(RsiError, match="failed: ValueError"):
        call(int, "a")


def test_a_pattern_that_backtracks_is_ended():
    with pytest.raises(TooLarge, match="more than 1 s of CPU"):
        call(re.match, "(a+)+b", "a" * 100, cpu_seconds=1)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
def test_memory_is_limited():
    with pytest.raises(TooLarge, match="more than 256 MiB"):
        call(bytearray, 512 * MIB)
