"""A model's prices on a host whose own settings have no place for them. The user states them in a file of rsi's."""

import json
from pathlib import Path

from pydantic import ConfigDict, PositiveInt, ValidationError

from rsi_core.errors import SettingsError, Unavailable
from rsi_core.metering.prices import Prices, Rates, complete
from rsi_core.settings.files import read_object
from rsi_hosts import local_server, price_list
from rsi_hosts.protocol import Model, Route

# In the agent folder. It maps a model's id to its dollars per million tokens.
FILE = "rsi-prices.json"
EXAMPLE = {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}


class _Stated(Rates):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    max_tokens: PositiveInt | None = None


def state(folder: Path, model: Model) -> None:
    (folder / FILE).write_text(json.dumps({model.id: model.prices.model_dump(exclude={"tiers"})}))


def find(folder: Path, provider: str, model_id: str, route: Route, known: Prices | None = None) -> Prices:
    """A model is free only if the user or a local server says so. Prices that the host has `known` count last."""
    file, name = folder / FILE, f"{provider}/{model_id}"
    stated = _stated(file, model_id).model_dump(exclude_unset=True, exclude={"max_tokens"})
    if not stated and model_id.endswith(":free"):
        return Prices()
    if not stated and is_local(route, provider, model_id, f"state its prices in {file}"):
        return Prices()
    if prices := complete(
        stated, stated, lambda: price_list.look_up(provider, model_id, route.base_url) or known
    ):
        return prices
    raise SettingsError(
        f"No price is known for {name}, and no local server says that it runs that model itself, so maxUsd could "
        f"not hold it. Give its dollars per million tokens, or zeros if it is free, in {file}: "
        f"{json.dumps({model_id: EXAMPLE})}"
    )


def output_limit(folder: Path, model_id: str) -> int | None:
    """The model's longest reply, for a host that has no setting for it."""
    return _stated(folder / FILE, model_id).max_tokens


def is_local(route: Route, provider: str, model_id: str, remedy: str) -> bool:
    """Whether a private server says that it runs the model itself. `remedy` says how to give it a price."""
    try:
        return local_server.runs(route, model_id)
    except OSError as error:
        # A guess would either bill a free model or leave a paid one without a cap.
        raise Unavailable(
            f"The server of {provider}/{model_id} does not answer at {route.base_url} ({error.strerror or error}). "
            f"Start it. If only a proxy reaches it, {remedy}."
        ) from None


def _stated(file: Path, model_id: str) -> _Stated:
    try:
        return _Stated.model_validate(read_object(file).get(model_id, {}))
    except ValidationError:
        raise SettingsError(
            f'{file}: the prices of "{model_id}" must be dollars per million tokens, as in {json.dumps(EXAMPLE)}. '
            'Its only other key is "maxTokens", a whole number.'
        ) from None
