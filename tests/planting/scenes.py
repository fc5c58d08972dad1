"""A small project whose tests notice faults."""

import threading
from contextlib import contextmanager

CHECK = "python3 -m unittest"
CODE = """def net(gross_cents, tax_cents):
    return gross_cents - tax_cents


def is_heavy(grams_on_scale):
    return grams_on_scale > 2000


def is_home(country_of_buyer):
    return country_of_buyer == "DE"
"""
TESTS = """import pathlib
import unittest

from shop import is_heavy, is_home, net

STAMP = "".join(path.read_text() for path in pathlib.Path().glob("build/stamp"))


class Shop(unittest.TestCase):
    def test_price(self):
        self.assertEqual(net(119, 19), 100, STAMP)

    def test_weight(self):
        self.assertEqual([is_heavy(2000), is_heavy(2001)], [False, True], STAMP)

    def test_country(self):
        self.assertEqual([is_home("DE"), is_home("FR")], [True, False], STAMP)
"""


def add_shop(user, **settings):
    user.git("rm", "-q", "shipping.py")
    user.write("shop.py", CODE)
    user.write("test_shop.py", TESTS)
    user.write(".gitignore", "build/\n__pycache__/\n")
    user.settings(**{"verifier": CHECK, **settings})
    user.commit()


def said_until(child, text):
    said = ""
    while text not in said:
        line = child.stderr.readline()
        assert line, said
        said += line
    return said


@contextmanager
def held(user, worker, step, task, *args):
    """Yields a command and its stderr once it follows its run for `task`, whose steps of the kind `step` wait."""
    released, run = threading.Event(), worker.run
    worker.run = lambda claim: (claim.step.kind != step or released.wait()) and run(claim)
    try:
        child = user.spawn(*args)
        yield child, said_until(child, f": {task}")
    finally:
        released.set()


def killed(user, worker, step, task, *args):
    """Kill a command that is held in that way. Returns its stderr."""
    with held(user, worker, step, task, *args) as (child, said):
        child.kill()
        user.finish(child)
    return said
