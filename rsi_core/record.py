from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value that survives a trip through JSON, bytes included."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")
