"""What a host's program has answered is asked for again after a few minutes."""

from types import SimpleNamespace

from rsi_hosts import recent


def test_an_answer_is_kept_and_then_forgotten(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(recent, "time", clock)
    models = recent.Recent()
    models.answers["default"] = "old"
    clock.monotonic = lambda: recent.SECONDS - 1
    assert models.answers == {"default": "old"}
    clock.monotonic = lambda: recent.SECONDS
    assert models.answers == {}
