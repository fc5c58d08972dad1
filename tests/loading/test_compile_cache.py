"""A sandbox cannot write Node's compile cache, so a worker fills it before its first load check of pi."""

from rsi_core.metering.prices import Prices
from rsi_hosts.pi.launch import Launcher
from rsi_hosts.protocol import Endpoint, Model
from tests.support.direct import Bench


def test_the_first_load_check_fills_the_cache_and_the_next_does_not(user):
    bench = Bench(user)
    bench.sandboxed, model = True, Model("stub", "model", Prices(), context_window=1000, max_tokens=100)

    def compiled_after_a_load_check():
        Launcher(bench).load_check(bench, Endpoint(user.model.url, "none"), model, extensions=True)
        return list(bench.cache.glob("compile-cache/*/*"))

    files = compiled_after_a_load_check()
    assert files
    for file in files:
        file.unlink()
    assert compiled_after_a_load_check() == []
