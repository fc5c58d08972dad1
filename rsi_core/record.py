from typing import TypeVar

from pydantic import BaseModel, ConfigDict

T = TypeVar("T")


class Record(BaseModel):
    """An immutable value that survives a trip through JSON, bytes included."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")

    def expect(self, subclass: type[T]) -> T:
        """This value as the subclass that the caller knows it to be."""
        if not isinstance(self, subclass):
            raise TypeError(f"Expected {subclass.__name__}, and found {type(self).__name__}.")
        return self
