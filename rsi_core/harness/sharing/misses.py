"""A file that another host would not see."""

from rsi_core.record import Record


class Miss(Record):
    # As the run's host names it.
    path: str
    # A clause whose subject is the host or a file, and a whole sentence.
    why: str
    fix: str
