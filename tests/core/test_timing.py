"""Cron expressions and time zones."""

from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from rsi_core.errors import UsageError
from rsi_core.schedules.timing import Timing

at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("30 2 * * *", "2026-03-28T12:00Z", ["2026-03-29T01:00Z", "2026-03-30T00:30Z"]),
        ("0,30 2,3 * * *", "2026-03-28T12:00Z", ["2026-03-29T01:00Z", "2026-03-29T01:30Z"]),
        ("30 2 * * *", "2026-10-24T12:00Z", ["2026-10-25T00:30Z", "2026-10-26T01:30Z"]),
        ("30 2 * * *", "2026-10-25T01:10Z", ["2026-10-26T01:30Z"]),
        ("30 * * * *", "2026-10-25T00:00Z", ["2026-10-25T00:30Z", "2026-10-25T01:30Z", "2026-10-25T02:30Z"]),
    ],
)
def test_a_time_of_day_comes_once_when_daylight_saving_time_skips_or_repeats_it(cron, start, expected):
    timing, moment = Timing.parse(cron, "Europe/Berlin"), at(start)
    assert [moment := timing.after(moment) for _ in expected] == list(map(at, expected))


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Pacific/Chatham", "2027-04-03T14:00Z"),
        ("Pacific/Chatham", "2027-09-25T14:00Z"),
        ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
        ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
        ("America/Havana", "2027-03-14T05:00Z"),
    ],
)
def test_a_star_follows_the_clock_however_that_changes(zone, change):
    moments = [at(change) + timedelta(minutes=minutes) for minutes in range(-8 * 60, 8 * 60, 5)]
    clocks = {moment: moment.astimezone(ZoneInfo(zone)) for moment in moments}
    for minute, hours in ((50, 3), (0, 2), (30, 1)):
        timing = Timing.parse(f"{minute} */{hours} * * *", zone)
        ticks = [each for each, clock in clocks.items() if (clock.minute, clock.hour % hours) == (minute, 0)]
        for last, following in pairwise(ticks):
            for now in (each for each in moments if last <= each < following):
                assert (timing.latest(ticks[0], now), timing.after(now)) == (last, following)


@pytest.mark.parametrize("cron", ["30 2 * * *", "0,45 1-3 * * *", "*/20 * * * *"])
@pytest.mark.parametrize("day", ["2026-03-29T00:00Z", "2026-10-25T00:00Z"])
def test_the_latest_tick_is_the_one_that_going_through_all_would_end_at(cron, day):
    timing = Timing.parse(cron, "Europe/Berlin")
    first = last = timing.after(at(day) - timedelta(days=3))
    for now in (at(day) + timedelta(minutes=minutes) for minutes in range(-60, 180, 5)):
        while timing.after(last) <= now:
            last = timing.after(last)
        assert timing.latest(first, now) == last


def test_names_are_taken_in_any_case_and_spacing():
    assert Timing.parse(" @Daily\r\n", "america/new york ") == Timing("0 0 * * *", "America/New_York")
    assert Timing.parse("0\t3  * * mon", "utc").after(at("2026-01-01T00:00Z")) == at("2026-01-05T03:00Z")


@pytest.mark.parametrize(
    ("cron", "zone", "said"),
    [
        ("* * * * * *", "UTC", "does not have five fields"),
        ("@reboot", "UTC", "does not have five fields"),
        ("0 24 * * *", "UTC", "has a bad hour"),
        ("0 0 30 2 *", "UTC", "has a bad day-of-month"),
        ("0 0 */31 2 MON#2", "UTC", "never comes"),
        ("* 2 * 3 SUN#2", "America/New_York", "never comes"),
        ("@daily", "Berlin", "Did you mean Europe/Berlin?"),
        ("@daily", "localtime", "no time zone"),
        ("@daily", "+02:00", "Give a name such as"),
    ],
)
def test_a_bad_expression_or_zone_is_named(cron, zone, said):
    with pytest.raises(UsageError) as refusal:
        Timing.parse(cron, zone)
    assert said in str(refusal.value)
