"""What the services read from `RSI_*` variables."""

import hmac
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, HttpUrl, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from rsi_core.errors import SettingsError

Secret = Annotated[str, Field(min_length=24, pattern=r"^[!-~]+$")]


class DatabaseConfig(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RSI_", env_ignore_empty=True)

    database_url: str

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problems = (
                f"RSI_{str(item['loc'][0]).upper()}: {item['msg'].replace('Field required', 'it must be set')}"
                for item in error.errors()
            )
            raise SettingsError("; ".join(problems)) from None


class MigrationConfig(DatabaseConfig):
    # Admitted as an admin's token, so that someone can make the others.
    admin_token: Secret | None = None
    worker_password: str | None = None


class ServiceConfig(DatabaseConfig):
    redis_url: str = Field(pattern=r"^(rediss?|redis\+socket)://")
    lease_seconds: float = Field(20, ge=3)


class ApiConfig(ServiceConfig):
    # Set on the local cluster, whose API migrates the schema and admits this token by itself.
    local_token: str | None = None
    handoff_dir: Path | None = None
    metrics_token: Secret | None = None
    webhook_url: HttpUrl | None = None
    # For each token, in each API process.
    requests_per_second: PositiveInt = 100

    @property
    def local(self) -> bool:
        return self.local_token is not None

    @property
    def dashboard_path(self) -> str:
        """A browser sends a cookie of 127.0.0.1 to every port, but only under the cookie's own path.

        So the local cluster has a path that no other cluster shares, and that no other server can guess.
        """
        if self.local_token is None:
            return "/web"
        return "/web-" + hmac.new(self.local_token.encode(), b"dashboard", "sha256").hexdigest()[:16]
