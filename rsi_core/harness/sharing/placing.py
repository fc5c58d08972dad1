"""Choosing, among the places that the run's host reads, those that the project's other hosts read too."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from rsi_core.harness.delta import Append, Delete, Edit, Replace, Write, path_in
from rsi_core.harness.surface import Surface


def shared_with(own: Surface, others: Sequence[Surface]) -> Surface:
    """`own`, with new rules and new skills going where the most of the other hosts read them."""
    if not others:
        return own
    # A document that is only ever imported, such as a README, is no place for rules.
    roots = {each.real(name) for each in (own, *others) for name in (each.rules, *each.layout.rules_names)}
    rules = _most_read(
        own, [path for path in _rules_files(own) if own.real(path) in roots], others, _rules_files
    )
    skills = _most_read(own, own.layout.tops("skill"), others, _skill_folders)
    return _sharing(own, rules, skills)


def as_in(base: Surface, current: Surface) -> Surface:
    """A later surface of the project, with the places that the run chose, as far as its host still reads them."""
    if not base.shared:
        return current
    rules = base.rules if base.rules in base.shared and base.rules in _rules_files(current) else None
    return _sharing(current, rules, base.layout.skills if base.layout.skills in base.shared else None)


def _sharing(surface: Surface, rules: str | None, skills: str | None) -> Surface:
    shared = tuple(filter(None, (rules, skills)))
    layout = surface.layout.preferring(shared)
    return surface.model_copy(update={"shared": shared, "rules": rules or surface.rules, "layout": layout})


def _most_read(
    own: Surface,
    places: Sequence[str],
    others: Sequence[Surface],
    read_by: Callable[[Surface], Iterable[str]],
) -> str | None:
    """The first of the places with the most readers, or None if no other host reads any."""
    read = [set(map(other.real, read_by(other))) for other in others]

    def readers(place: str) -> int:
        real = own.real(place)
        # A change cannot be written through a link that leaves the project.
        return 0 if real is None or real.startswith("../") else sum(real in each for each in read)

    return max(filter(readers, places), key=readers, default=None)


def _rules_files(surface: Surface) -> list[str]:
    """The team's rules files at the root, with their imports. A host that has none would read any of its names."""
    layout = surface.layout
    names = [name for name in (surface.rules, *layout.rules_names) if name not in layout.personal_rules]
    if not surface.files.keys() & {surface.rules, *layout.rules_names}:
        return names
    return [path for path in surface.with_imports(names) if path.lower().endswith(".md")]


def _skill_folders(surface: Surface) -> list[str]:
    return [*surface.layout.tops("skill"), *surface.layout.borrowed]


def moved(edits: Sequence[Edit], base: Surface) -> list[Edit]:
    """The edits, with added rules and new skills in the shared places. What exists is edited where it is."""
    folders = _new_skills(edits, base) if base.layout.skills in base.shared else {}

    def renamed(text: str) -> str:
        # A skill names its scripts by their paths, and a rule may name the skill by its path.
        for old, new in folders.items():
            text = text.replace(old, new)
        return text

    def placed(edit: Edit) -> Edit:
        path = base.rules if base.rules in base.shared and _adds_rules(edit, base) else renamed(edit.path)
        if isinstance(edit, Delete):
            return Delete(path)
        if isinstance(edit, Replace):
            return Replace(path, edit.old, renamed(edit.new))
        return replace(edit, path=path, text=renamed(edit.text))

    return list(map(placed, edits))


def _new_skills(edits: Sequence[Edit], base: Surface) -> dict[str, str]:
    """The folders in which the edits make a skill, each with the folder that it gets instead."""
    layout, found = base.layout, {}
    for path in (path_in(base, edit.path) for edit in edits):
        if base.component(path) == "skill" and path not in base.files:
            folder = path.removesuffix("SKILL.md")
            wanted = f"{layout.skills}/{folder.split('/')[-2]}/"
            # A move would overwrite another skill, or leave files behind.
            if not any(name.startswith((folder, wanted)) for name in base.files):
                found[folder] = wanted
    return found


def _adds_rules(edit: Edit, base: Surface) -> bool:
    """Whether it adds to the rules file that the host would be given if it were the project's only one."""
    layout, path = base.layout, path_in(base, edit.path)
    usual = (*layout.rules_read(base.files.__contains__), layout.default_rules)[0]
    is_first_file = isinstance(edit, Write) and path not in base.files and base.rules not in base.files
    return path == usual and (isinstance(edit, Append) or is_first_file)
