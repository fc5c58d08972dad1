"""The admins' routes. Each one that changes something writes to the audit log."""

from fastapi import APIRouter

from rsi_api.routes.admin import access, oversight, queues
from rsi_api.routes.context import require_admin

router = APIRouter(prefix="/admin", tags=["admin"], dependencies=[require_admin])
for _module in (access, queues, oversight):
    router.include_router(_module.router)
