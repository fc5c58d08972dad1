"""Whether the words around a name leave it in doubt that the project has that thing now."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from markdown_it.token import Token

from rsi_core.harness.guards.prose import SENTENCE_END

_BLOCKS = ("heading_open", "paragraph_open", "tr_open", "fence", "code_block")
# Words with which a whole passage speaks of the past, of a plan, of an example or of another repository.
_ELSEWHERE = re.compile(
    r"\b(?:removed|deleted|renamed|moved|retired|replaced|deprecated|legacy|former\w*|previous\w*|gone"
    r"|no longer|used to be|superseded|planned|propos\w+|future|todo|tbd|roadmap|not yet|examples?"
    r"|additions|upcoming|coming soon|next steps|to be added"
    r"|git-?ignored|untracked|not committed|upstream|sibling|clone"
    r"|(?:other|another|separate|their|external) (?:repo\w*|project|branch)|_ repo(?:sitory)?)\b"
    r"|\[ \]|~~",
    re.I,
)
# These bear only on their own sentence, and on what it introduces.
_UNSURE = re.compile(
    r"\b(?:old|was|were|used to|replac\w+|plans|will|would|yet|later|once|optional\w*|if|such as|e\.g|for instance"
    r"|creat(?:e|es|ed|ing)|generated|external|(?:when|as) needed|to be|naming|\w+[ _-]?(?-i:C)ase|\w+[_-]case)\b",
    re.I,
)
# An entry of a map counts in any language, so these say "if", "example", "planned", "new" or "removed" in some others.
_UNSURE_ABROAD = re.compile(
    r"\b(?:si|wenn|falls|ejemplo|exempl[eo]|beispiel|futur[oa]?|pend(?:i?ente)|geplant|crear|criar|créer|eliminad[oa]"
    r"|removid[oa]|supprimée?|entfernt|op[ct]ional|если|пример|планиру\w+|удал[её]н\w*)\b"
    r"|如果|例|计划|待|可选|创建|新建|生成|删除|废弃|予定|将来|作成|削除|廃止|未|예정|예시|생성|삭제",
    re.I,
)
_LEAVES = re.compile(r"\bcd +[\"']?(?:\.\./|[~/$])|\bclone\b")
_NAME = re.compile(r"`[^`\n]*`|[\w./-]*\w[./]\w[\w./-]*|[\w.-]+/")


class Context(NamedTuple):
    # The headings above the line, and the text that introduces its list or code.
    lead: str
    # Its paragraph or row. In code, the line itself with the comments above it.
    own: str
    block: str
    is_code: bool

    def doubts(self, name: str, *, is_command: bool = False) -> bool:
        """A comment on a command says what the command creates or when to run it, which casts no doubt on it."""
        lead, own = (_NAME.sub("_", text) for text in (self.lead, self.own.replace(name, "\0")))
        if _LEAVES.search(f"{self.lead}\n{self.block}") or _ELSEWHERE.search(f"{lead}\n{own}"):
            return True
        if is_command and self.is_code:
            return False
        sentences = [self.own] if self.is_code else SENTENCE_END.split(self.own)
        near = _NAME.sub("_", " ".join(each for each in sentences if name in each) or self.own)
        return any(words.search(f"{lead}\n{near}") for words in (_UNSURE, _UNSURE_ABROAD))


def by_line(lines: Sequence[str], tokens: Sequence[Token]) -> dict[int, Context]:
    """The lines of HTML comments and of frontmatter have none."""
    found: dict[int, Context] = {}
    headings: dict[str, str] = {}
    # By its depth, the text that a list or a table follows.
    leads: dict[int, str] = {}
    previous = ""
    for token in tokens:
        if not token.map or token.type not in _BLOCKS:
            continue
        span = range(token.map[0] + 1, token.map[1] + 1)
        text = "\n".join(lines[slice(*token.map)])
        if token.type == "heading_open":
            headings = {tag: each for tag, each in headings.items() if tag < token.tag}
            headings[token.tag], leads, previous = text, {}, ""
        leads = {depth: each for depth, each in leads.items() if depth < max(token.level, 1)}
        lead = "\n".join([*headings.values(), *leads.values()])
        if token.type in ("fence", "code_block"):
            comments = ""
            for number in span:
                line = lines[number - 1]
                found[number] = Context(f"{lead}\n{previous}", f"{comments}{line}", text, True)
                if not line.strip() or line.lstrip().startswith("#"):
                    comments = f"{comments}{line}\n"[-500:] if line.strip() else ""
            continue
        found |= dict.fromkeys(span, Context(lead, text, text, False))
        if token.type == "paragraph_open":
            previous = text
            leads[token.level] = text if token.level or text.rstrip("* ").endswith((":", "\uff1a")) else ""
    return found
