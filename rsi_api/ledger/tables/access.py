"""Who may do what, and who did."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, func
from sqlalchemy.orm import Mapped, column_property, mapped_column, relationship

from rsi_api.ledger.tables.base import Base, Id, Now, Team, TeamRow
from rsi_core.wire.views import Role


class Token(TeamRow):
    __tablename__ = "tokens"

    id: Mapped[Id]
    sha: Mapped[str] = mapped_column(unique=True)
    user_name: Mapped[str]
    role: Mapped[Role]
    created_at: Mapped[Now]
    expires_at: Mapped[datetime | None] = mapped_column()
    revoked_at: Mapped[datetime | None]

    team: Mapped[Team] = relationship()
    expired: Mapped[bool | None] = column_property(expires_at < func.now())

    @property
    def state(self) -> Literal["valid", "expired", "revoked"]:
        return "revoked" if self.revoked_at else "expired" if self.expired else "valid"


class AuditEntry(Base):
    """Append-only."""

    __tablename__ = "audit"

    id: Mapped[Id]
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id"))
    token_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"))
    user_name: Mapped[str]
    action: Mapped[str]
    detail: Mapped[dict[str, Any]]
    created_at: Mapped[Now]


class WebSession(Base):
    """A browser that acts for a token, or a link that makes one."""

    __tablename__ = "web_sessions"

    sha: Mapped[str] = mapped_column(primary_key=True)
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    is_link: Mapped[bool]
    # Whether the browser comes over TLS, which a proxy hides from the API.
    secure: Mapped[bool]
    # The shell that `rsi web` ran in, on the local cluster.
    handoff: Mapped[str | None]
    expires_at: Mapped[datetime] = mapped_column(index=True)

    token: Mapped[Token] = relationship()
