"""The fake agent needs no program and no key, and its model is free."""

from rsi_core.metering.prices import Prices
from rsi_hosts import protocol
from rsi_hosts.protocol import Model, Worker


class Login(protocol.Login):
    def __init__(self, worker: Worker) -> None:
        pass

    def version(self) -> str:
        return "the fake agent"

    def model(self, wanted: str | None) -> Model:
        return Model("fake", "agent", Prices(), context_window=0, max_tokens=0)
