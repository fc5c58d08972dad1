"""The paths, targets and scripts that a harness presents as its project's, and that do not exist.

The guards judge a few new lines, and a doubt costs them only a retry. People's harnesses also hold plans, history,
examples and other people's skills, and a false finding fails their build. So other names count here.
"""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property

from rsi_core.harness import imports, parts
from rsi_core.harness.file_names import is_markdown, is_program
from rsi_core.harness.finding import Finding, Kind
from rsi_core.harness.guards import references
from rsi_core.harness.guards.references import Missing
from rsi_core.harness.guards.references.reference import Reference, is_file_name, literal_path
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.layout import POINTED_TO, TEXTS
from rsi_core.harness.lint import contexts, maps
from rsi_core.harness.lint.maps import Entry
from rsi_core.harness.lint.repository import Repository
from rsi_core.harness.surface import File, Surface
from rsi_core.judging.names import is_test_program

_KINDS: dict[str, Kind] = {
    "path": "missing-path",
    "script": "missing-path",
    "target": "missing-target",
    "recipe": "missing-target",
    "package script": "missing-script",
}
_MANIFESTS = {"target": "makefile", "recipe": "justfile", "package script": "package.json"}
_POINTER = r"(?:\]\(|\b(?:see|read|consult|follow|refer to|(?:described|documented) in):? +[*`]*)(?:\./)?"
_ENGLISH = re.compile(r"\b(?:the|and|is|are|to|of|for|with|not|when|from|this)\b", re.I)
_FOREIGN = re.compile(
    r"\b(?:de|la|el|los|que|para|con|uma|und|der|nicht|les|des|est|het|een|che|di|och|att|yang|dan|się|và)\b"
    r"|[^\W\d_\x00-\u024f]+|[\u00c0-\u024f]"
)
# A map or a skill describes this project if at least so many of its paths exist, and so large a share of them.
_LEAST_PATHS, _LEAST_SHARE = 3, 0.7


def names(surface: Surface, repository: Repository) -> list[Missing]:
    """A path among these may still be one that the code writes. `Repository.in_code` says so."""
    if not repository.paths:
        return []
    texts = {
        path: _Text(surface, path, repository)
        for path in surface.files
        if is_markdown(path) and surface.component(path) not in (None, "script", "hook", "middleware")
    }
    return references.find(
        {path: surface.files[path] for path in texts},
        repository,
        lambda each: texts[each.path].claims(each.reference),
        [Missing(path, each) for path, text in texts.items() for each in text.mapped],
    )


def finding(missing: Missing) -> Finding:
    what, reference = missing.what, missing.reference
    return Finding(missing.path, reference.line, _KINDS[reference.kind], f"T{what[1:]} does not exist.")


def broken_imports(surface: Surface, repository: Repository) -> Iterator[Finding]:
    for path in surface.followed() if repository.paths else ():
        yield from _imports(path, surface.files[path], repository)


def _imports(path: str, file: File, repository: Repository) -> Iterator[Finding]:
    lines = parts.lines_of(file)
    for name in dict.fromkeys(imports.mentioned(path, file.text)):
        is_certain = is_markdown(name) and literal_path(name) == name and ".local." not in name
        if not is_certain or repository.may_hide(name) or repository.has(Reference("script", name)):
            continue
        folder = posixpath.dirname(path)
        line = next((at for at, text in enumerate(lines, 1) if name in imports.named(folder, text)), 1)
        yield Finding(path, line, "missing-path", f"The import `{shown(name)}` does not exist.")


def dead_scopes(surface: Surface, repository: Repository) -> Iterator[Finding]:
    """The rules that wait for a file in a folder that is gone."""
    for path, file in surface.files.items():
        folders = [re.sub(r"[^/]*(?:[*?{\[(].*)?\Z", "", each, count=1) for each in surface.scope(path)]
        if folders and all(_is_gone(each, repository) for each in folders):
            line = next(at for at, text in enumerate(parts.lines_of(file), 1) if folders[0] in text)
            said = (
                f"The folder `{shown(folders[0])}` does not exist, so no file makes the host load this rule."
            )
            yield Finding(path, line, "missing-path", said)


def _is_gone(folder: str, repository: Repository) -> bool:
    if not (name := literal_path(folder)) or repository.may_hide(name):
        return False
    has_top = repository.is_directly_in(name, repository.subdir)
    return has_top and not repository.has(Reference("script", name))


class _Text:
    def __init__(self, surface: Surface, path: str, repository: Repository) -> None:
        self._surface, self._path, self._repository = surface, path, repository
        self._file, self._folder = (
            surface.files[path],
            posixpath.dirname(posixpath.join(repository.subdir, path)),
        )
        self._lines, self._blocks = parts.lines_of(self._file), parts.blocks(self._file)
        self._contexts = contexts.by_line(self._lines, self._blocks)

    def claims(self, reference: Reference) -> bool:
        """Whether the text says that the project has this, now."""
        kind, name, line = reference
        context, repository = self._contexts.get(line), self._repository
        if kind not in _KINDS or not context or repository.has(reference) or not self._is_about_project(name):
            return False
        if context.doubts(name, is_command=kind != "path"):
            return False
        if repository.may_hide(f"{context.lead}\n{context.block}"):
            return False
        if manifest := _MANIFESTS.get(kind):
            is_installed = kind == "package script" and repository.is_installed(name)
            # In `make check → review → merge`, only the first word is a target.
            is_in_diagram = (
                re.search(r"[→⇒]|[-=]>", self._lines[line - 1].partition(name)[0]) and context.is_code
            )
            is_understood = (context.is_code or self._is_english) and name.isascii() and not is_in_diagram
            return is_understood and manifest in repository.names and "/" not in name and not is_installed
        return not repository.ignores(name) and (reference in self.mapped or self._claims_path(reference))

    def _claims_path(self, reference: Reference) -> bool:
        kind, name, line = reference
        own, repository = self._lines[line - 1], self._repository
        # Markdown reads the underscores of a bare `pkg/__init__.py` as emphasis.
        if name not in own or (f"../{name}" in own and not self._links_inside(name, own)):
            return False
        # A command that names a test mostly shows how to run any one.
        if kind == "path" and self._contexts[line].is_code and is_test_program(name):
            return False
        # "The parser (`src/parse/`)" says where a thing is, in any language.
        # A heading's folder is rather where such things belong, whether there are any or not.
        parent = "" if own.startswith("#") and name.endswith("/") else posixpath.dirname(name.rstrip("/"))
        if (
            parent
            and repository.has_folder(parent)
            and re.search(rf"[(\uff08]`{re.escape(name)}`[)\uff09]", own)
        ):
            return True
        is_pointer = bool(re.search(rf"{_POINTER}(?:\.\./)*{re.escape(name)}", own, re.I))
        if not (self._contexts[line].is_code or self._is_english or (is_pointer and "](" in own)):
            return False
        is_anchored = repository.is_anchored(name, self._folder)
        if kind == "script":
            # Without `./` or an interpreter, the shell looks for a name on the PATH.
            is_here = "/" not in name and re.search(rf"(?:\./|\w ){re.escape(name)}", own)
            return is_anchored or bool(is_here and is_program(name))
        return (is_pointer and is_markdown(name)) or (is_anchored and is_file_name(name))

    def _links_inside(self, name: str, line: str) -> bool:
        """A link starts at its file's folder. Any other `..` may lead to another repository."""
        link = re.search(rf"\]\(((?:\.\./)+{re.escape(name)})", line)
        folder = posixpath.dirname(self._surface.real(self._path) or self._path)
        return bool(
            link and posixpath.normpath(posixpath.join(self._repository.subdir, folder, link[1]))[:2] != ".."
        )

    @cached_property
    def mapped(self) -> set[Reference]:
        """The missing entries of the maps that describe this project. Of a missing folder's, only the folder counts."""
        repository, found = self._repository, set()
        for entries in map(self._without_title, maps.find(self._blocks)):
            inner = [
                each
                for each in entries
                if all(map(repository.lists, each.folders))
                and not (repository.ignores(each.path) or repository.may_hide(each.path))
            ]
            if self._mostly_exist([each.name for each in inner]):
                found |= {
                    Reference("path", each.name, each.line)
                    for each in inner
                    if not repository.lists(each.name)
                }
        return found

    def _without_title(self, entries: list[Entry]) -> list[Entry]:
        """The top of a tree may be the project's own name, and not a pattern such as `feature-name/`."""
        repository = self._repository
        title = next((each.folders[0] for each in entries[:1] if each.folders), None)
        if title is None or repository.lists(title):
            return entries
        children = [each.name for each in entries if each.folders == (title,)]
        if 2 * sum(repository.is_directly_in(each, self._folder) for each in children) <= len(children):
            return entries
        return [
            each._replace(folders=each.folders[1:]) if title in each.folders[:1] else each for each in entries
        ]

    def _mostly_exist(self, paths: Collection[str]) -> bool:
        return sum(map(self._repository.lists, paths)) >= max(_LEAST_PATHS, _LEAST_SHARE * len(paths))

    def _is_about_project(self, name: str) -> bool:
        """A skill, prompt or subagent is often written for any project. Then only its names of harness files count."""
        surface = self._surface
        if surface.component(self._path) in (*TEXTS, *POINTED_TO):
            return True
        own = f"{posixpath.dirname(self._path)}/{posixpath.dirname(name)}/"
        tops = (*surface.layout.tops("skill"), *surface.layout.tops("hook"))
        is_bundled = "/" in name and any(path.startswith(own) for path in surface.files)
        return is_bundled or name.startswith(tuple(f"{top}/" for top in tops)) or self._knows_the_code

    @cached_property
    def _knows_the_code(self) -> bool:
        paths = set(re.findall(r"(?<![\w./-])\w[\w.-]*/[\w./-]*\w", self._file.text))
        harness = "".join(f"/{path}\n" for path in self._surface.files)
        return self._mostly_exist(
            [each for each in paths if is_file_name(each) and f"/{each}\n" not in harness]
        )

    @cached_property
    def _is_english(self) -> bool:
        """In another language, nothing tells "use this" from "this is gone"."""
        return 3 * len(_FOREIGN.findall(self._file.text)) <= len(_ENGLISH.findall(self._file.text))
