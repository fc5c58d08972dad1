"""Whether a part is about work that no task touches. Advice that names no work, such as "be concise", is not."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from rsi_core.evidence import shell
from rsi_core.harness.guards.references import commands
from rsi_core.harness.guards.references.reference import evident_path, stands_for_a_value
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.parts import Part
from rsi_core.harness.surface import Surface
from rsi_core.pruning import cues
from rsi_core.pruning.outline import Block
from rsi_core.pruning.work import Work
from rsi_core.text import globs
from rsi_core.text.words import words

# Kinds of work that suites often lack. Each pattern also fits a word whose ending `words` has taken off.
_TOPICS = {
    topic: re.compile(rf"\b(?:{pattern})", re.I)
    for topic, pattern in {
        "commits or pull requests": r"commit|pull request|prs?\b|rebas|git (?:push|merge)|branch nam|code review",
        "releases or deployment": r"releas|deploy|publish|changelog|semver|version bump|rollback|staging",
        "CI": r"ci\b|github actions|github/workflows",
        "databases": r"migrat|databas|sql|postgres|mysql|prisma",
        "translations": r"i18n|l10n|translat|locali[sz]|locales?\b",
        "the user interface": r"s?css\b|tailwind|styling|accessib|a11y|wcag|animat|ui\b|[jt]sx\b",
        "containers or infrastructure": r"docker|container|kubernet|kubectl|helm\b|terraform",
        "documentation": r"readm|docs\b|documentat",
        "benchmarks": r"benchmark|profiling",
    }.items()
}
_SPAN = re.compile(r"`([^`\n]{1,200})`")
_COMPOUND = re.compile(r"([A-Za-z]*(?:[a-z][A-Z]|\w_[A-Za-z])\w*)(?:\(.*\))?", re.A)
_RUNNERS = re.compile(
    r"\A(?:npx|bunx|(?:uv|poetry|pipenv) run|(?:pnpm|bundle) exec|python[\d.]* -m|python[\d.]*|node|(?:ba)?sh) "
)


class Coverage:
    def __init__(self, surface: Surface, work: Work) -> None:
        self._surface, self._work = surface, work
        # An agent that reads its rules has not worked on what they are about.
        self._paths = sorted(path for path in work.paths if path not in surface.files)

    def gap(self, part: Part, blocks: Sequence[Block]) -> str | None:
        """What the part is about and the work lacks, as a phrase."""
        return next(self._gaps(part, blocks), None)

    def _gaps(self, part: Part, blocks: Sequence[Block]) -> Iterator[str]:
        if part.kind in ("skill", "subagent"):
            if part.title not in self._work.skills:
                yield f"no rollout used this {part.kind}"
            return
        if (folder := self._surface.layout.nested_folder(part.path)) and not self._reaches(f"{folder}/"):
            yield f"no task touches `{shown(folder)}/`"
        if (scope := self._surface.scope(part.path)) and not self._matches(scope):
            yield f"no task touches `{shown(', '.join(scope))}`"
        for block in blocks:
            if cues.ORDERS.search(block.text) or not block.is_tour:
                yield from self._of_text(block)

    def _of_text(self, block: Block) -> Iterator[str]:
        # A file's title is about all of it.
        leads = [each.text for each in block.above if each.line > 1]
        for topic, pattern in _TOPICS.items():
            if pattern.search("\n".join([*leads, block.text])) and topic not in self._topics:
                yield f"no task is about {topic}"
        spans = [span.strip() for span in _SPAN.findall(block.text)]
        fenced = block.text.split("\n") if re.search("```|~~~", block.text) else []
        lines = [line.strip().removeprefix("$ ") for line in (*spans, *fenced)]
        calls = [line for line in lines if commands.is_evident(line)]
        for command in (each for call in calls for each in shell.commands(call) if each.role == "runs"):
            if (key := _key(command.bare)) and not any(key <= run for run in self._commands):
                yield f"no check or rollout ran `{shown(command.text)}`"
        paths = list(filter(None, map(evident_path, spans)))
        names = [found[1] for span in spans if (found := _COMPOUND.fullmatch(span))]
        names = [name for name in names if not name.lower().endswith("case")]
        if (named := [*paths, *names]) and not (
            calls or any(map(self._reaches, paths)) or any(map(self._knows, names))
        ):
            yield f"no task touches `{shown(named[0])}`"

    @cached_property
    def _text(self) -> str:
        return " ".join([*self._work.words, *self._work.commands, *self._paths])

    @cached_property
    def _topics(self) -> set[str]:
        return {topic for topic, pattern in _TOPICS.items() if pattern.search(self._text)}

    @cached_property
    def _words(self) -> set[str]:
        return words(self._text) | _pieces(self._text)

    @cached_property
    def _commands(self) -> list[set[str]]:
        return [set(map(_last_name, command.split())) for command in self._work.commands]

    def _reaches(self, path: str) -> bool:
        """A rollout's paths may be absolute, and a rule's may leave out the first folders."""
        return any(f"/{path.strip('/')}/" in f"/{each}/" for each in self._paths)

    def _matches(self, patterns: list[str]) -> bool:
        return any(map(globs.spec(patterns).match_file, self._paths))

    def _knows(self, name: str) -> bool:
        return words(name) <= self._words or _pieces(name) <= self._words


def _key(command: str) -> set[str]:
    """The program, and its target or subcommand."""
    program, *rest = _RUNNERS.sub("", command).split()
    first = next((word for word in rest if word != "run"), "-")
    is_verb = re.fullmatch(r"\w[\w:-]*", first) and not stands_for_a_value(first)
    return {_last_name(program), first} if is_verb else {_last_name(program)}


def _last_name(word: str) -> str:
    return word.rpartition("/")[2]


def _pieces(text: str) -> set[str]:
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
