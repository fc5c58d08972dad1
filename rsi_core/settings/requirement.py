"""What a trial can be required to show. It is apart from the schema, which is slow to import."""

from typing import Literal

Requirement = Literal["better", "cheaper", "no-worse"]
# A trial that aims at one of these does not stop at a later one.
AIMS: tuple[Requirement, ...] = ("cheaper", "better", "no-worse")
