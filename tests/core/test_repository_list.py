import json

import pytest

from rsi_core.errors import TooLarge, UsageError
from rsi_core.limits import MAX_BATCH_ROWS
from rsi_core.repositories.repository_list import Row, each_once, parse

ONE, TWO = "https://git.example/acme/one", "git@git.example:acme/two.git"
TABLE = [Row(ONE, ref="1.10", task='fix "a, b"; twice'), Row(TWO, verifier="make test")]


def read(text, has_task=True):
    data = text if isinstance(text, bytes) else text.encode()
    return parse(data, "the list", {"my app": "/home/my app", "tools": "/home/tools"}.get, has_task)


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n{TWO}\nmy app",
        f"\ufeff# ours\r\n\r\n  {ONE}  # the first\r\n{TWO}\r\n \t\r\nmy app\r\n",
        f"{ONE}\r{TWO}\rmy app\r",
        f'"{ONE}",,\n,,\n{TWO};\nmy app\n{ONE.upper().replace("HTTPS", "https")}.git/\nssh://git@git.example/acme/two',
        f"Repo\n{ONE}\n{TWO}\nmy app\n",
    ],
)
def test_a_plain_list_reads_the_same_however_it_was_saved(text):
    assert read(text).rows == [Row(ONE), Row(TWO), Row("/home/my app")]


@pytest.mark.parametrize(
    "text",
    [
        f'repo,ref,task,verifier\n{ONE},1.10,"fix ""a, b""; twice",\n{TWO},,,make test\n',
        f'\ufeffRepo;REF;Task;Verifier\r\n;;;\r\n{ONE};1.10;"fix ""a, b""; twice"\r\n{TWO};;;make test;;\r\n',
        f'Our services\n\n"verifier"\t"task"\t"ref"\t"repo"\n\tfix "a, b"; twice\t1.10\t{ONE}\nmake test\t\t\t{TWO}',
        f'sep=,\n# a "quote\nrepo, ref, task, verifier, owner\n{ONE}, 1.10, "fix ""a, b""; twice", , us\n# it\'s "off\n'
        f"repo, ref, task, verifier, owner\n{TWO},,,make test,us\n{TWO},,,make test,them\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text).rows == TABLE


def test_a_cell_may_span_lines_and_a_repository_may_recur_with_another_task():
    rows = read(f'repo,task\n{ONE},"first\n\n# of all"\n{ONE},second\n', has_task=False).rows

    assert [(row.task, row.where) for row in rows] == [("first\n\n# of all", "line 2"), ("second", "line 5")]


def test_without_its_tasks_a_repository_comes_once_however_it_is_spelled():
    rows = read(f"repo,task,ref\n{ONE},first\n{ONE}.git,second\n{ONE},third,next\n").rows
    assert each_once(rows) == [Row(ONE), Row(ONE, ref="next")]


def test_what_only_looks_like_a_comment_or_a_repeat_is_kept():
    assert read(f'task,repo\n"#12 is broken",{ONE}\n# off,{TWO}').rows == [Row(ONE, task="#12 is broken")]
    assert read(f"#,repo\n1,{ONE}").rows == [Row(ONE)]
    assert len(read("ssh://git.example:2201/a\nssh://git.example:2202/a").rows) == 2


def test_what_gh_prints_is_read_and_says_what_to_skip():
    entries = [
        {"url": ONE, "isArchived": True},
        {"sshUrl": TWO, "isEmpty": True},
        {"nameWithOwner": "acme/three"},
    ]

    assert read(json.dumps(entries, indent=2)).rows == [
        Row(ONE, skipped="archived"),
        Row(TWO, skipped="empty"),
        Row("https://github.com/acme/three"),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"Our services\n{ONE}", 'line 1: "Our services" is neither a git URL nor a folder'),
        (f"{ONE}\nacme/two", 'line 2: "acme/two" is neither'),
        *(
            (line, "line 1:")
            for line in (f"{ONE},main", f"{ONE}|main", f"{ONE}#main", "TODO:later", r"C:\src\a")
        ),
        (f"repo,branch\n{ONE},dev", 'Did you mean "ref"?'),
        (f"task,repo\n#12 is broken,{ONE}", "line 2: quote its first cell"),
        (f"repo,domain\n{ONE},{'x' * 3000}", "line 2: a repo, ref or domain may have at most"),
        (f"{ONE}\n--upload-pack=x:y", "line 2:"),
        ("https://me:secret@git.example/a", "line 1: The repository's URL holds a password"),
        (f"{ONE}\nrepo\n{TWO}", "line 1: this repository comes before the header"),
        (f"repo,verifer\n{ONE},make", 'line 1: there is no column "verifer". Did you mean "verifier"?'),
        (f"repo,ref,REF\n{ONE},a,b", 'the column "ref" is there twice'),
        (f"repo,task\n{ONE},fix a, b", "line 2: it has more cells than the header"),
        (f'repo,task\n\n{ONE},"fix\n{TWO},it', "line 3: its quotes do not match"),
        ("repo,task\n,fix it", "line 2: its repo is empty"),
        (f"repo,ref\n{ONE},--force", "line 2: '--force' is not the name of a branch"),
        ('[{"name": "one"}]', "entry 1: it has no url"),
        (f'[{{"url": "{ONE}"}},\n{{"url"', "line 2"),
        ("# nothing\n", "names no repository"),
        (ONE.encode("utf-16"), "Save the list as UTF-8"),
        (f"{ONE}\n/caf\xe9".encode("latin-1"), "line 2: this is not UTF-8"),
    ],
)
def test_a_row_that_cannot_be_understood_is_named(text, said):
    with pytest.raises(UsageError) as refusal:
        read(text)

    assert said in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_a_row_needs_a_task_if_the_command_has_none():
    with pytest.raises(UsageError, match="line 3: it has no task"):
        read(f"repo,task\n{ONE},fix it\n{TWO},\n", has_task=False)


def test_a_list_past_the_limit_is_refused():
    with pytest.raises(TooLarge, match="5,000"):
        read("\n".join(f"{ONE}{number}" for number in range(MAX_BATCH_ROWS + 1)))
