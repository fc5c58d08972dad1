from typing import Self

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from rsi_core.errors import SettingsError


class ServiceConfig(BaseSettings):
    """What the API and workers read from `RSI_*` variables."""

    model_config = SettingsConfigDict(env_prefix="RSI_", env_ignore_empty=True)

    database_url: str
    redis_url: str
    lease_seconds: float = Field(20, ge=3)

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problems = (f"RSI_{str(item['loc'][0]).upper()}: {item['msg']}" for item in error.errors())
            raise SettingsError("; ".join(problems)) from None


class ApiConfig(ServiceConfig):
    # Set on the local cluster, whose API migrates the schema and admits this token by itself.
    local_token: str | None = None
