"""Makes the README's pictures: a loop and its trial, on real pi with the scripted model."""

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
# Each picture's page, and how much of it is shown.
PAGES = {"run": ("runs/1", 940), "review": ("runs/1/review", 960)}


def main():
    with rig.scratch() as folder, ModelServer() as model, Shared(folder, rig.search_path()) as cluster:
        providers = {"providers": {"scripted": model.provider()}}
        (folder / "home/.pi/agent/models.json").write_text(json.dumps(providers))
        cluster.worker().ready()
        token = cluster.token(cluster.team(name="demo"), "you")
        with User(cluster, model, folder / "user") as user:
            write_suite(user, "python3 check.py", HELD_OUT)
            user.commit()
            user.json("start", "--trial", "--model", "scripted/model", TASK, RSI_TOKEN=token)
        with sync_playwright() as playwright:
            tab = launch(playwright).new_page()
            tab.goto(link(cluster.client(token)))
            home = tab.url
            for name, (path, height) in PAGES.items():
                tab.set_viewport_size({"width": 1200, "height": height})
                tab.goto(home + path)
                tab.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
