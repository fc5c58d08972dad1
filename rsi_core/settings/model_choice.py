"""The settings by which a project tells its host which model to use."""

from typing import Annotated

from pydantic import AfterValidator, FiniteFloat
from typing_extensions import TypeAliasType

from rsi_core.record import Record
from rsi_core.text import storable

Text = Annotated[str, AfterValidator(storable)]
Setting = TypeAliasType(
    "Setting", "Text | bool | int | FiniteFloat | list[Setting] | dict[Text, Setting] | None"
)


def _stated(keys: dict[str, Setting]) -> dict[str, Setting]:
    return {key: value for key, value in keys.items() if value is not None}


class ModelChoice(Record):
    # Under the host's own names. They may come from any client, so a host takes only those that it knows to be safe.
    keys: Annotated[dict[Text, Setting], AfterValidator(_stated)] = {}
    # The files that hold the keys, as messages name them.
    source: Text = ""
    # The folder that the user stood in. A run on a URL has none.
    cwd: Text | None = None
