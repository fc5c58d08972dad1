"""What the tests of reflection have their users do."""

from tests.support.recording import ERROR, WRONG, Written

RULE = "Always use the scripts folder, never the project root."


def session(user):
    return Written(user.agent, user.cwd)


def corrected(user):
    failed = (
        session(user).user("Print the prices.").fails("make prices", "make: *** No rule to make target", 2)
    )
    return failed.says("That failed.").user(f"No, that is wrong. {RULE}").says("I see.").save()


def failing(user, times=3):
    written = session(user).user("Print the price table.")
    for _ in range(times):
        written.fails(WRONG, ERROR.format(cwd=user.cwd), code=2)
    return written.says("I give up.").save()


def offers(run):
    return {each["label"]: (each["component"], each["held"]) for each in run["candidates"]}


def news(user, *args):
    return user.json("report", "--news", *args)["news"]


def standings(user, domain):
    found = user.json("library", domain)
    lessons = [*(lesson for entry in found["entries"] for lesson in entry["lessons"]), *found["candidates"]]
    return [lesson["standing"] for lesson in lessons]


def edits_file(user, files):
    """As an editor on Windows saves it."""
    edits = "".join(f'<write path="{path}">\n{text}\n</write>\n' for path, text in files.items())
    (file := user.folder / "edits.txt").write_text(f"<edits>\n{edits}</edits>", "utf-8-sig", newline="\r\n")
    return file
