"""A project's harness files as a value, and the changes that turn one such value into another."""

import hashlib
import json
import stat
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pydantic import ConfigDict, Field, InstanceOf, field_serializer

from rsi_core.harness import imports, scopes
from rsi_core.harness.layout import ALWAYS_ON, FROZEN, Component, HostName, Layout, is_within
from rsi_core.record import Record


class File(Record):
    data: bytes
    executable: bool = False

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(data=path.read_bytes(), executable=bool(path.stat().st_mode & stat.S_IXUSR))

    @property
    def sha(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def text(self) -> str:
        """For reading and measuring only: edits work on `data`, so that untouched bytes stay."""
        return self.data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    @property
    def git_mode(self) -> str:
        return "100755" if self.executable else "100644"

    @property
    def binary(self) -> bool:
        return b"\0" in self.data


class Change(Record):
    """One file before and after. None means that the file does not exist."""

    path: str
    # The file that is really written: `path`, unless that leads through a link.
    real: str
    before: File | None
    after: File | None

    def inverse(self) -> "Change":
        return Change(path=self.path, real=self.real, before=self.after, after=self.before)


class Surface(Record):
    """Paths are relative to the project's folder, as the host sees them.

    Its JSON holds the host's name in place of the layout. `rsi_hosts.parse_surface` reads that.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    layout: InstanceOf[Layout] = Field(serialization_alias="host")
    # The rules file that gets new rules. The host may read further ones.
    rules: str = "AGENTS.md"
    # All that the host loads, with the assets in the components' folders. Settings are here without their secrets.
    files: dict[str, File] = {}
    # Each linked file or folder, and where it finally leads. That starts with `..` for another folder
    # of the same repository, and is None for a link that leaves the repository.
    links: dict[str, str | None] = {}
    # `rules` and the layout's first folder of skills, as far as they were chosen because other hosts read them too.
    shared: tuple[str, ...] = ()

    @classmethod
    def empty(cls, layout: Layout) -> "Surface":
        return cls(layout=layout, rules=layout.default_rules)

    @field_serializer("layout")
    def _name_host(self, layout: Layout) -> HostName:
        return layout.host

    @property
    def host(self) -> HostName:
        return self.layout.host

    def component(self, path: str) -> Component | None:
        """What a change to `path` would change. None stands for an asset, or for a path outside the harness."""
        layout = self.layout
        if (found := layout.component(path, self.rules)) or path not in self.files:
            return found
        if path in layout.rules_names:
            return "rules"
        if is_within(path, layout.surface_tops):
            return None
        if any(f"/{top}/" in path for top in layout.nested_tops):
            return None
        if path in self.followed():
            return "import"
        return "hook" if path.startswith(f"{layout.folder}/") else None

    def importing(self) -> list[str]:
        """The files whose `@path` mentions the host follows, besides the imported ones."""
        layout = self.layout
        kinds = ("rules", "nested", "rule") if layout.scope_key else ("rules", "nested")
        return [
            path
            for path in self.files
            if path in layout.rules_names or layout.component(path, self.rules) in kinds
        ]

    def followed(self) -> list[str]:
        """Every file whose `@path` mentions the host follows. There are none if it follows no imports."""
        return self.with_imports(self.importing()) if self.layout.import_depth else []

    def with_imports(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that the surface has, and all that they import."""
        files = self.files
        return imports.reached(
            paths, self.layout.import_depth, lambda path: files[path].text if path in files else None
        )

    def scope(self, path: str) -> list[str]:
        """The globs of a `rule` that the host holds back until the agent reads a matching file."""
        if not (key := self.layout.scope_key) or self.layout.component(path, self.rules) != "rule":
            return []
        return scopes.patterns(self.files[path].text, key)

    def always_on(self) -> list[str]:
        """The files whose text every request carries: the root's rules, unscoped rules, and what any rule imports."""
        layout = self.layout
        starts = [
            path
            for path in sorted(self.files, key=lambda path: path != self.rules)
            if path in layout.rules_names or layout.component(path, self.rules) in ALWAYS_ON
        ]
        # Of the other kinds, the host follows no mention.
        importing = set(self.importing())
        reached = self.with_imports(path for path in starts if path in importing)
        return [path for path in dict.fromkeys((*starts, *reached)) if not self.scope(path)]

    def places(self, components: Iterable[Component]) -> list[str]:
        """Where new files of these components go, for those that the host has."""
        places = self.layout.places | {"rules": (self.rules,)}
        if self.layout.nested_names:
            places["nested"] = (f"FOLDER/{self.nested_name}",)
        return [places[name][0] for name in components if name in places and name not in FROZEN]

    @property
    def nested_name(self) -> str:
        """The name for a new rules file in a folder below: that of the file which the host reads first at the root."""
        names = self.layout.nested_names
        first = (*self.layout.rules_read(self.files.__contains__), self.rules)[0]
        name = first.rpartition("/")[2]
        return name if name in names and first not in self.layout.rules_together else names[0]

    def real(self, path: str) -> str | None:
        """Where the bytes of `path` are, or would be."""
        wanted = PurePosixPath(path)
        for prefix in (wanted, *wanted.parents):
            if str(prefix) in self.links:
                target = self.links[str(prefix)]
                return None if target is None else str(target / wanted.relative_to(prefix))
        return path

    @property
    def size(self) -> int:
        """In characters, without binary assets."""
        return sum(len(file.text) for file in self.files.values() if not file.binary)

    @property
    def sha(self) -> str:
        """The identity of the content. A trial or a load check is valid for this hash only."""
        listing = [(path, file.sha, file.executable) for path, file in sorted(self.files.items())]
        return hashlib.sha256(json.dumps([self.host, listing]).encode()).hexdigest()

    def apply(self, changes: Iterable[Change]) -> "Surface":
        after = self.files | {change.path: change.after for change in changes}
        return self.model_copy(update={"files": {path: file for path, file in after.items() if file}})

    def changes_to(self, other: "Surface") -> list[Change]:
        return [
            Change(path=path, real=self.real(path) or path, before=before, after=after)
            for path in sorted(self.files.keys() | other.files.keys())
            if (before := self.files.get(path)) != (after := other.files.get(path))
        ]
