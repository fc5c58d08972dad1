from rsi_cli.project.location import Project
from rsi_cli.sessions import news


def test_only_the_first_new_lines_are_told_and_the_rest_count_as_known(laptop):
    here = Project(laptop.project, laptop.project, in_git=False)
    news.post(here, {"a": "A"})
    assert news.collect(here) == ["A"]

    news.post(here, {key: key.upper() for key in "abcd"}, most=2)
    assert news.collect(here) == ["B", "C"]

    news.post(here, {"d": "D", "e": "E"})
    assert news.collect(here) == ["E"]
