"""Every error that a user can meet, with its code, exit code and HTTP status."""

import errno
from typing import ClassVar


class RsiError(Exception):
    """Something failed. The message names the cause and, where there is one, the fix.

    Advice that holds only in a `terminal`, or only on a `page`, is given apart from the message, and each reader gets
    their own. `field` names the field of a page's form that is at fault.
    """

    code: ClassVar[str] = "failed"
    exit_code: ClassVar[int] = 1
    status: ClassVar[int] = 500
    _by_code: ClassVar[dict[str, type["RsiError"]]] = {}

    def __init__(self, message: str, *, terminal: str = "", page: str = "", field: str | None = None) -> None:
        super().__init__(f"{message} {terminal}" if terminal else message)
        self.on_page, self.field = f"{message} {page}" if page else message, field

    def __init_subclass__(cls) -> None:
        RsiError._by_code.setdefault(cls.code, cls)

    @staticmethod
    def from_code(code: str, message: str) -> "RsiError":
        """Rebuild an error that crossed the network or was stored in the ledger."""
        return RsiError._by_code.get(code, RsiError)(message)


class DiskFull(RsiError):
    code, status = "disk_full", 507


class Unavailable(RsiError):
    """A provider, a remote or the machine failed in a way that another attempt may not meet."""

    code, status = "unavailable", 502


class ProviderRefused(RsiError):
    """The model's provider refused the key, the account or the request. Trying again will not help."""

    code, status = "provider_refused", 502


class Exhausted(ProviderRefused):
    """An allowance is used up. The run ends at once, and can be resumed."""

    code = "exhausted"


class OutOfBudget(RsiError):
    code = "out_of_budget"


class DollarCapTooLow(RsiError):
    """A step has found that the run cannot finish within its cap. The code is that of a run which reaches the cap."""

    code = "max_usd"


class BatchCapTooLow(DollarCapTooLow):
    """This and the next two are raised by `from_code`, with the code of the cap."""

    code = "batch_usd"


class MonthlyCapTooLow(DollarCapTooLow):
    code = "monthly_usd"


class DailyCapTooLow(DollarCapTooLow):
    code = "daily_usd"


class TimeCapTooLow(RsiError):
    code = "max_run_minutes"


class MissingProgram(RsiError):
    code = "missing_program"


class SetupFailed(RsiError):
    code = "setup_failed"

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class UsageError(RsiError):
    code, exit_code, status = "usage", 2, 400


class SettingsError(UsageError):
    code = "settings"


class BudgetError(SettingsError):
    """A mandatory part of a mission does not fit its context budget."""

    code = "budget"


class TooLarge(UsageError):
    code, status = "too_large", 413


class NotFound(UsageError):
    code, status = "not_found", 404


class EmptyRepository(UsageError):
    code = "empty_repository"


class Refused(RsiError):
    code, exit_code, status = "refused", 3, 409


class Locked(Refused):
    code = "locked"


class DirtyTree(Refused):
    code = "dirty_tree"


class Invalid(Refused):
    """A reply or a delta broke a rule. An editor is shown the message word for word, and may try again."""

    code = "guard"


class Conflict(Refused):
    code = "conflict"


class Unauthorized(Refused):
    code, status = "unauthorized", 401


class Forbidden(Refused):
    code, status = "forbidden", 403


class Draining(Refused):
    code = "draining"


class QuotaReached(Refused):
    code = "quota"


class TooFast(Refused):
    code, status = "too_fast", 429


class Unreachable(RsiError):
    code, exit_code, status = "unreachable", 4, 503


def explain(error: Exception) -> RsiError:
    """Any exception as an error that a user can be shown."""
    if isinstance(error, RsiError):
        return error
    if not isinstance(error, OSError):
        return RsiError(f"This is a bug in rsi: {type(error).__name__}: {error}")
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFull(f"The disk is full{where}. Free some space, then try again.")
    return RsiError(f"{error.strerror or error}{where}")
