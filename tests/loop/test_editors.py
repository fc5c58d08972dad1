"""What editors can read of the project."""

from rsi_cli.demo import TASK
from tests.support import editors


def copies(user):
    return set(user.cluster.home.glob("**/cache/project-*"))


def test_an_editor_reads_a_monorepos_project_but_no_suite_check_or_secret(user, model):
    user.write("sibling/notes", "MARK-sibling")
    user.cwd = user.project / "app"
    user.write(".pi/settings.json", '{"rsi": {"include": [".env"]}}')
    (user.cwd / "to-sibling").symlink_to("../sibling/notes")
    elsewhere = editors.write_suite(user, "../../kept-outside.toml", "three.py")
    editors.plant(user)
    user.run("suite", "check", "--repeats", 1, "--suite", elsewhere)
    editors.look_around(user, model, "project/to-sibling")
    before = copies(user)

    user.json("start", TASK, code=1)

    editors.assert_saw_only_the_project(model)
    assert len(copies(user) - before) == 1


def test_an_editor_of_omp_reads_a_repository_from_a_url_but_no_suite_check_or_secret(omp_user, model):
    editors.plant(omp_user, ".omp")
    editors.look_around(omp_user, model)

    omp_user.json("start", "--repo", omp_user.project, TASK, code=1)

    editors.assert_saw_only_the_project(model)
