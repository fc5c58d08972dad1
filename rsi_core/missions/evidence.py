"""How a mission shows a probe: its digest, and raw excerpts of what the digest had to shorten."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rsi_core.evidence import digest
from rsi_core.evidence.digest import Digest
from rsi_core.harness.surface import Surface
from rsi_core.missions.budget import Part
from rsi_core.missions.parts import Rank
from rsi_core.text import fenced, one_line
from rsi_core.trajectory import NO_REMARKS, Trajectory

# How many of a probe's errors get an excerpt. The transcript has them all.
_EXCERPTS = 4


@dataclass(frozen=True)
class Evidence:
    """One probe: its digest, what the agent did, the diff of its work, and a failed verifier's output."""

    label: str
    digest: Digest
    trajectory: Trajectory = field(default_factory=Trajectory)
    work: str = ""
    verifier: str = ""

    def path(self, name: str) -> str:
        return f"evidence/{self.label}/{name}"

    @property
    def files(self) -> dict[str, bytes]:
        texts = {
            "digest.md": self.digest.render(self.label, 2**31),
            "transcript.md": self.trajectory.transcript(),
            "work.diff": self.work,
            "verifier.txt": self.verifier,
        }
        return {self.path(name): text.encode() for name, text in texts.items()}

    def opened(self, surface: Surface) -> set[str]:
        """The harness files that the agent read or ran, and the rules of the folders that it worked in."""
        actions = [action for action in self.trajectory.actions if not action.failed]
        named = "\n".join(action.call.summary for action in actions)
        loaded = tuple(f"/{name}/SKILL.md" for name in digest.skills_loaded(actions))
        folders = {path: surface.layout.nested_folder(path) for path in surface.files}
        nested = [path for path, folder in folders.items() if folder and f"{folder}/" in named]
        used = (path for path in surface.files if path in named or path.endswith(loaded))
        return {*used, *surface.with_imports(nested)}

    def excerpts(self, size: int) -> Iterator[Part]:
        """Up to `size` characters of each thing that went wrong, and the agent's own change."""
        summary = self.digest.render(self.label, 2**31)
        outputs = [("the verifier", self.verifier, NO_REMARKS, "verifier.txt")]
        for action, *_ in digest.errors(self.trajectory.actions):
            step = f"step {action.number}, `{one_line(action.call.summary, 100)}`"
            outputs.append((step, action.output, action.remarks, "transcript.md"))
        shortened = [each for each in outputs if each[1].strip() not in summary]
        for what, output, remarks, name in shortened[:_EXCERPTS]:
            text = f"More of the output of {what}:\n{fenced(digest.excerpt(output, size, remarks))}"
            yield Part(text, self.path(name), f"the output of {what}", rank=Rank.RAW)
        if self.work:
            text = f"What the agent changed:\n{fenced(self.work, 'diff')}"
            rank = Rank.RAW if len(self.work) <= size else Rank.BACKGROUND
            yield Part(text, self.path("work.diff"), "what the agent changed", rank=rank)
