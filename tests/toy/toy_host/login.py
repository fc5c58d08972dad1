import json

from rsi_core.metering.calls import CHAT
from rsi_core.metering.prices import Prices
from rsi_hosts import protocol
from rsi_hosts.protocol import Model, Route
from toy_host.layout import LAYOUT


class Login(protocol.Login):
    def __init__(self, worker):
        self._worker = worker

    def version(self):
        return "toy 1"

    def model(self, wanted):
        stated = json.loads((self._worker.shell.agent_folder(LAYOUT) / "model.json").read_text())
        self._worker.mask(stated["key"])
        route = Route(CHAT, stated["url"], stated["key"], headers={}, proxy=None, limitable=True)
        return Model("toy", stated["id"], Prices.model_validate(stated["prices"]), 128_000, 8192, route=route)
