"""Makes the README's pictures on real pi with the scripted model: a score, a tried and adopted change, and a score."""

import json
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import rig
from rsi_cli.demo import TASK
from rsi_cli.demo.server import ModelServer
from tests.support.shared import Shared
from tests.support.users import User
from tests.trials.scenes import write_suite
from tests.web.scenes import launch, link

IMAGES = Path(__file__).parents[2] / "docs/images"
HELD_OUT = ("500 g should cost 390 cents.", "Two kilograms are overcharged.", "Make check.py pass.")
WIDTH, MARGIN = 1100, 14


def photograph(tab, name, first, last):
    """The page from the element `first` to the element `last`."""
    start, end = (tab.locator(each).bounding_box() for each in (first, last))
    top, bottom = max(0, start["y"] - MARGIN), end["y"] + end["height"] + MARGIN
    shown = {"x": 0, "y": top, "width": WIDTH, "height": bottom - top}
    tab.screenshot(path=IMAGES / f"{name}.png", full_page=True, clip=shown)


def main():
    with rig.scratch() as folder, ModelServer() as model, Shared(folder, rig.search_path()) as cluster:
        providers = {"providers": {"scripted": model.provider()}}
        (folder / "home/.pi/agent/models.json").write_text(json.dumps(providers))
        cluster.worker().ready()
        token = cluster.token(cluster.team(name="demo"), "you")
        with User(cluster, model, folder / "user") as user, sync_playwright() as playwright:

            def rsi(*args):
                done = user.run(*args, RSI_TOKEN=token)
                assert done.code == 0, done

            write_suite(user, "python3 check.py", HELD_OUT)
            user.commit()
            rsi("suite", "run", "--model", "scripted/model")
            rsi("start", "--trial", "--model", "scripted/model", TASK)

            tab = launch(playwright).new_page(viewport={"width": WIDTH, "height": 700})
            tab.goto(link(cluster.client(token)))
            home = tab.url
            tab.goto(home + "runs/2")
            photograph(tab, "trial", "#trial", "#trial")
            tab.goto(home + "runs/2/review")
            photograph(tab, "review", ".split", ".split")

            rsi("adopt", "--run", "2", "--yes")
            user.commit()
            rsi("suite", "run", "--model", "scripted/model")
            tab.goto(home + "runs/2")
            tab.locator(".head").get_by_role("link", name="parcels").click()
            tab.get_by_role("link", name="Harness", exact=True).click()
            photograph(tab, "harness", ".tabs", "#course")


if __name__ == "__main__":
    main()
