"""The moments that a cron expression names in a time zone. Daylight saving time is treated as by Debian's cron."""

import difflib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from rsi_core.errors import UsageError
from rsi_core.text import one_line

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_YEARS_AHEAD = 50
_FORM = "Give a minute, an hour, a day of the month, a month and a day of the week, as in '0 3 * * MON'."


@dataclass(frozen=True)
class Timing:
    """Moments are returned in UTC, since Python compares two of one zone by their wall clock."""

    cron: str
    zone: str

    @classmethod
    def parse(cls, cron: str, zone: str) -> "Timing":
        fields = _NICKNAMES.get(cron.strip().lower(), cron).split()
        timing, named = cls(" ".join(fields), _zone(zone)), f"The cron expression '{one_line(cron, 80)}'"
        if len(fields) != 5:
            raise UsageError(f"{named} does not have five fields. {_FORM}")
        try:
            timing.after(datetime.now(UTC))
        except CronSimError as error:
            raise UsageError(f"{named} has a {str(error).lower()}. {_FORM}") from None
        except StopIteration:
            raise UsageError(f"{named} names a day that never comes. {_FORM}") from None
        return timing

    def after(self, moment: datetime) -> datetime:
        """The first tick that is later than `moment`."""
        clock, later = moment.astimezone(ZoneInfo(self.zone)), []
        # In the first pass of a repeated hour, the times that have gone by are still to come again.
        repeated = clock.replace(fold=1).astimezone(UTC) - moment
        named = CronSim(self.cron, clock.replace(tzinfo=None) - repeated)
        # An expression may name only times that daylight saving time skips.
        times = takewhile(lambda time: time.year <= clock.year + _YEARS_AHEAD, named)
        while True:
            ticks = self._ticks_at(next(times))
            later += [tick for tick in ticks if tick > moment]
            if ticks and ticks[0] > moment:
                return min(later)

    def latest(self, first: datetime, now: datetime) -> datetime:
        """The last tick that is not later than `now`. `first` is a tick that is not later either."""
        times = CronSim(self.cron, now.astimezone(ZoneInfo(self.zone)).replace(tzinfo=None), reverse=True)
        # Going backwards misses a tick at `now` itself, and those of a repeated hour's first pass.
        tick = max([first, *(each for each in self._ticks_at(next(times)) if each <= now)])
        while (following := self.after(tick)) <= now:
            tick = following
        return tick

    def _ticks_at(self, time: datetime) -> list[datetime]:
        """For a time on the wall clock. Given the zone itself, the library loops for ever at some changes of clocks."""
        zone = ZoneInfo(self.zone)
        first, second = (time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        is_skipped = first > second
        if any(field.startswith("*") for field in self.cron.split()[:2]):
            return [] if is_skipped else [first, second]
        return self._ticks_at(time + timedelta(minutes=1)) if is_skipped else [first]

    def shown(self, moment: datetime) -> str:
        return f"{moment.astimezone(ZoneInfo(self.zone)):%Y-%m-%d %H:%M %Z}"


def _zone(name: str) -> str:
    # `localtime` differs from one API's machine to the next.
    known = {each.lower(): each for each in available_timezones() - {"localtime"}}
    wanted = name.strip().lower().replace(" ", "_")
    if wanted in known:
        return known[wanted]
    cities = [each for each in sorted(known) if each.endswith(f"/{wanted}")]
    close = cities or difflib.get_close_matches(wanted, known, 1, cutoff=0.8)
    fix = f"Did you mean {known[close[0]]}?" if close else "Give a name such as Europe/Berlin, or UTC."
    raise UsageError(f"There is no time zone '{one_line(name, 80)}'. {fix}")
