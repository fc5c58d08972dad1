import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_core.errors import Invalid
from rsi_core.harness.delta import Append, Delete, Replace, Write
from rsi_core.limits import MAX_REFUSAL_CHARS
from rsi_core.missions.lesson import Lesson
from rsi_core.missions.replies import Proposal, parse_choice, parse_lesson, parse_proposal

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=300)
IDS = ["c0", "c1"]
EDITS = '<edits>\n<append path="AGENTS.md">\nRun the checks.\n</append>\n</edits>'
REPLY = f"{EDITS}\n<notes>step 4</notes>"
LESSON = "<lesson><cue>a</cue><text>b</text><evidence>c</evidence><confidence>0.7</confidence></lesson>"


def test_every_kind_of_edit_is_read_in_order():
    reply = """<edits>
<append path="AGENTS.md">
  Run `a < b && c`.
</append>
<replace path="AGENTS.md"><old> once</old><new>twice &amp; more</new></replace>
<replace path='a.md'>
  <old>
one
  </old>
  <new>
  </new>
</replace>
<replace path="a.md"><old> \ntwo\n</old><new>\t\nthree\n</new></replace>
<write path="b.md">
whole
</write>
<delete path="c.md"/>
<delete path="d.md"></delete>
</edits>"""
    assert parse_proposal(reply, 0).edits == [
        Append("AGENTS.md", "  Run `a < b && c`.\n"),
        Replace("AGENTS.md", " once", "twice &amp; more"),
        Replace("a.md", "one", ""),
        Replace("a.md", "two", "three"),
        Write("b.md", "whole\n"),
        Delete("c.md"),
        Delete("d.md"),
    ]


@pytest.mark.parametrize(
    "reply",
    [
        f"```xml\n{REPLY}\n```",
        f"Here it is: {REPLY} Done.",
        REPLY.replace("\n", "\r\n"),
        f"<notes>step 4</notes>\n{EDITS}",
        f"{EDITS}\nNotes: <notes>step 4</notes>",
        f"I answer with <edits> and <notes>, using <append> once.\n{REPLY}\nThat closes </edits> too.",
        f"<edits> holds the change.\n<notes> holds the reason.\n{REPLY}",
        f"An empty <edits></edits> would keep the base, but:\n{REPLY}",
        f'The form is `<edits><delete path="x"/></edits>` and `<notes>why</notes>`.\n{REPLY}',
    ],
)
def test_what_surrounds_the_tags_is_ignored(reply):
    assert parse_proposal(reply, 600) == Proposal([Append("AGENTS.md", "Run the checks.\n")], "step 4")


@pytest.mark.parametrize(
    "reply", ["<edits></edits>", "<edits>\n</edits>", "<edits/>", "Nothing to add: `<edits></edits>`"]
)
def test_empty_edits_propose_nothing(reply):
    assert parse_proposal(reply, 600) == Proposal([], "")


@pytest.mark.parametrize(
    "body",
    [
        "Use <b>bold</b>, List<int> and <br/>.",
        "End with </write> and </edits> as usual.",
        'Start with `<write path="x">` and end with `</write>`',
        '<edits>\n<write path="x">\ninner\n</write>\n</edits>\n<notes>inner</notes>',
        '<delete path="AGENTS.md"/>',
    ],
)
def test_a_body_may_hold_what_looks_like_tags(body):
    reply = f'<edits><write path="a.md">{body}</write></edits>'
    assert parse_proposal(reply, 600) == Proposal([Write("a.md", body)], "")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("", "no well-formed <edits>"),
        ("I would change <edits> a little.", "no well-formed <edits>"),
        (f"{EDITS}\n{EDITS}", "2 <edits> blocks"),
        (f"{EDITS}\n<edits></edits>", "2 <edits> blocks"),
        (f"{REPLY}\n<notes>more</notes>", "2 <notes> blocks"),
        (f'{EDITS}\n<delete path="a.md"/>', "outside <edits>"),
        ('<edits><patch path="a">x</patch></edits>', 'Unexpected "<patch'),
        ('<edits>\nfirst this\n<delete path="a"/></edits>', 'Unexpected "first this'),
        ('<edits><delete path="a"/><notes>x</notes></edits>', 'Unexpected "<notes>'),
        ('<edits><append path="a">x</edits>', "never closed"),
        ('<edits><append path="a">x\n<append path="b">y</append></edits>', "never closed"),
        ('<edits><append path="a">x</append> and <append path="b">y</append></edits>', "never closed"),
        ('<edits><append path="a">x</write></edits>', "never closed"),
        ("<edits><append>x</append></edits>", "needs a quoted path"),
        ("<edits><append path=a>x</append></edits>", "needs a quoted path"),
        ('<edits><write path="a" mode="755">x</write></edits>', "no other attribute"),
        ('<edits><delete path="a">one line</delete></edits>', "takes no text"),
        ('<edits><replace path="a"><old>x</old></replace></edits>', "one <old>"),
        (f'<edits><replace path="a">{"<old>x</old><new>y</new>" * 2}</replace></edits>', "one <old>"),
        (f"{EDITS}<notes>{'x' * 601}</notes>", "601 characters, and the limit is 600"),
        (EDITS.replace("Run", "\0"), "NUL"),
        (EDITS.replace("Run", "\ud800"), "broken Unicode"),
    ],
)
def test_a_malformed_reply_is_refused_with_the_reason(reply, message):
    with pytest.raises(Invalid, match=message):
        parse_proposal(reply, 600)


def test_a_reply_cut_off_inside_any_tag_is_refused():
    whole_without_notes = {len(EDITS), len(EDITS) + 1}
    for size in set(range(len(REPLY))) - whole_without_notes:
        with pytest.raises(Invalid):
            parse_proposal(REPLY[:size], 600)


def test_notes_may_speak_of_the_tags():
    notes = "I left <edits></edits> empty, as <notes> says"
    assert parse_proposal(f"<edits></edits>\n<notes>{notes}</notes>", 600) == Proposal([], notes)


@pytest.mark.parametrize(
    "reply",
    [
        "<choice>c1</choice>",
        "c0 is weaker.\n```\n<choice>\n c1 \n</choice>\n```",
        "I answer as <choice>ID</choice>, or `<choice>c0</choice>`, say. <choice>c1</choice>",
        "`<choice>c1</choice>`",
        "<choice>c1</choice> Again: <choice>c1</choice>",
    ],
)
def test_the_judges_one_choice_is_read(reply):
    assert parse_choice(reply, IDS) == "c1"


@pytest.mark.parametrize(
    "reply",
    [
        "c1",
        "<choice>c1",
        "<choice>c7</choice>",
        "<choice>c0 or c1</choice>",
        "<choice>c0</choice><choice>c1</choice>",
        "<choice>c0</choice> No, wait: <choice>c",
    ],
)
def test_an_unclear_choice_is_refused_with_the_ids(reply):
    with pytest.raises(Invalid, match="c0, c1"):
        parse_choice(reply, IDS)


def test_a_lesson_is_read_from_amid_prose():
    reply = "One <lesson> follows.\n" + LESSON.replace("b", "\n Use <cue> and a < 2. \n")
    assert parse_lesson(reply) == Lesson(cue="a", text="Use <cue> and a < 2.", evidence="c", confidence=0.7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.7", "1.5", "from 0 to 1"),
        ("0.7", "nan", "from 0 to 1"),
        ("0.7", "high", "from 0 to 1"),
        (">a<", "> <", "<cue> is empty"),
        (">a<", f">{'a' * 201}<", "limit is 200"),
        (">b<", f">{'b' * 1001}<", "limit is 1,000"),
        (">c<", f">{'c' * 601}<", "limit is 600"),
        ("<cue>a</cue>", "", "one <cue>, and has 0"),
        ("<cue>a</cue>", "<cue>a</cue>" * 2, "one <cue>, and has 2"),
        ("</lesson>", "", "cut off"),
    ],
)
def test_a_malformed_lesson_is_refused_with_the_reason(old, new, message):
    with pytest.raises(Invalid, match=message):
        parse_lesson(LESSON.replace(old, new))


TAGS = ["edits", "old", "new", "notes", "choice", "lesson", "cue", "text", "evidence", "confidence"]
PIECES = [
    *(f"<{slash}{name}>" for name in TAGS for slash in ("", "/")),
    *(
        tag
        for name in ("append", "replace", "write", "delete")
        for tag in (f'<{name} path="a">', f"</{name}>")
    ),
    *(EDITS, LESSON, "\n", "`", "<", "c1", "\ud800"),
]


@SEEDED
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=20).map("".join))
def test_the_parsers_raise_nothing_but_a_short_refusal(reply):
    messages = [""]
    for parse in (
        lambda: parse_proposal(reply, 5),
        lambda: parse_choice(reply, IDS),
        lambda: parse_lesson(reply),
    ):
        try:
            parse()
        except Invalid as error:
            messages.append(str(error))
    assert max(len(message) for message in messages) <= MAX_REFUSAL_CHARS
    "".join(messages).encode()


@pytest.mark.parametrize(
    ("written", "cue"),
    [
        ("…adding a band", "adding a band"),
        ("… ... adding …", "adding …"),
        ("...args in a call", "...args in a call"),
    ],
)
def test_the_ellipsis_of_the_missions_example_is_taken_off_a_lesson(written, cue):
    assert parse_lesson(LESSON.replace("<cue>a", f"<cue>{written}")).cue == cue


def test_a_lesson_needs_no_tag_around_its_four_parts():
    parts = "<cue>Branches</cue>\n<text>Name the prefix.</text>\n"
    parts += "<evidence>It passed.</evidence>\n<confidence>0.5</confidence>"

    assert parse_lesson(f"Here it is.\n{parts}\n") == parse_lesson(f"<lesson>{parts}</lesson>")
