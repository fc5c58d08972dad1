"""How schedules and their ticks are described, on the command line and on pages."""

from datetime import datetime

from rsi_core.schedules.timing import Timing
from rsi_core.text import advice, dollars, one_line
from rsi_core.wire.schedules import COMMANDS, ScheduleView, TickView

NOT_LOCAL = f"The local cluster exits when it is idle, so it takes no schedules. {advice.OWN_CRONTAB}"


def moment(schedule: ScheduleView, timestamp: str) -> str:
    """In the schedule's own time zone."""
    return Timing(schedule["cron"], schedule["timezone"]).shown(datetime.fromisoformat(timestamp))


def work(schedule: ScheduleView) -> str:
    task = f' "{one_line(schedule["task"], 40)}"' if schedule["kind"] == "probe" and schedule["task"] else ""
    size = f"{schedule['repositories']:,} {'repository' if schedule['repositories'] == 1 else 'repositories'}"
    cap = f", up to {dollars(schedule['max_usd'])} each time" if schedule["max_usd"] else ""
    return f"{COMMANDS[schedule['kind']]}{task} on {size}{' (fake)' if schedule['fake'] else ''}{cap}"


def outlook(schedule: ScheduleView) -> str:
    return moment(schedule, schedule["next_tick"]) if schedule["next_tick"] else schedule["state"]


def fate(tick: TickView) -> str:
    if tick["batch"] is None:
        return f"skipped: {tick['skipped']}"
    return f"started {tick['batch']}" + (f", worse than {tick['worse_than']}" if tick["worse_than"] else "")
