"""A model's prices and route, from what the host says of it and what the user's file of models does."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsi_core.errors import SettingsError
from rsi_core.metering.prices import Prices, complete
from rsi_hosts import price_list, pricing
from rsi_hosts.protocol import Route


@dataclass(frozen=True)
class Described:
    definition: dict[str, Any]
    # The provider's entry in `file`.
    entry: dict[str, Any]
    file: Path

    def _stated(self) -> list[dict[str, Any]]:
        """What the file says of the model, the most particular last."""
        name = self.definition["id"]
        own = [model for model in self.entry.get("models", []) if model["id"] == name]
        return [self.entry, *own, self.entry.get("modelOverrides", {}).get(name, {})]

    def headers(self, expand: Callable[[str], str]) -> dict[str, str]:
        entry, *particular = self._stated()
        # For headers alone, pi lets a model's definition win over its overrides.
        parts = [entry, *reversed(particular)]
        headers = {name: text for part in parts for name, text in part.get("headers", {}).items()}
        return {name: expand(text) for name, text in headers.items()}

    def route(self, key: str, headers: dict[str, str], proxy: str | None) -> Route:
        return Route(
            self.definition["api"],
            self.definition["baseUrl"],
            key,
            headers,
            proxy,
            limitable=self.definition.get("compat", {}).get("supportsMaxOutputTokens", True)
            and not self.definition.get("omitMaxOutputTokens"),
        )

    def prices(self, subscription: bool, route: Route | None) -> Prices:
        """A host takes a model with no known price as free. rsi does only if the user or a local server says so."""
        provider, name, cost, url = (self.definition[key] for key in ("provider", "id", "cost", "baseUrl"))
        stated = {key: rate for part in self._stated() for key, rate in part.get("cost", {}).items()}
        if provider == "llama.cpp" or name.endswith(":free"):
            return Prices.model_validate(cost)
        if route and not stated and self._is_local(route):
            return Prices()
        prices = complete(cost, stated, lambda: price_list.look_up(provider, name, url))
        if prices or subscription:
            return prices or Prices()
        example = json.dumps({"modelOverrides": {name: {"cost": pricing.EXAMPLE}}})[1:-1]
        raise SettingsError(
            f"No price is known for {provider}/{name}, and no local server says that it runs that model itself, so "
            "maxUsd could not hold it. Give its dollars per million tokens, or zeros if it is free, under "
            f'"{provider}" in {self.file}: {example}'
        )

    def _is_local(self, route: Route) -> bool:
        provider, name, cost = (self.definition[key] for key in ("provider", "id", "cost"))
        from_catalogue = cost["output"] and not any("baseUrl" in part for part in self._stated())
        remedy = f'give the model a "cost" in {self.file}'
        return not from_catalogue and pricing.is_local(route, provider, name, remedy)
