"""Chromium, and someone who uses the dashboard over plain HTTP, as a browser without JavaScript does."""

import html
import re
import shutil
from dataclasses import dataclass
from email.message import Message
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from tests.support.users import eventually

CHECKOUT = "laptop:/home/my shop"
NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch(playwright):
    binary = next(filter(None, map(shutil.which, NAMES)), None)
    assert binary, "The dashboard's tests need Chromium or Chrome. On Debian: sudo apt-get install chromium"
    return playwright.chromium.launch(executable_path=binary, args=FLAGS)


def link(client):
    return client.url + client.post("/web/links")["path"]


def pending(team, *who, **fields):
    """A fake loop from CHECKOUT that waits for a decision."""
    person = team.person(*who)
    run = team.ended(person.submit("loop", source=person.source | {"location": CHECKOUT}, **fields))
    assert run["outcome"] == "pending", run
    return run


@dataclass
class Page:
    url: str
    status: int
    headers: Message
    source: str

    @property
    def text(self):
        return " ".join(html.unescape(re.sub("<[^>]*>", "", self.source)).split())

    @property
    def links(self):
        found = re.findall(r'(?:href|src)="([^"#]+)', self.source)
        return {urljoin(self.url, html.unescape(each)) for each in found}

    def form(self, mark):
        """The address and the hidden fields of the form whose tag holds `mark`."""
        tag, body = re.search(f"<form ([^>]*{mark}[^>]*)>(.*?)</form>", self.source, re.DOTALL).groups()
        fields = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', body)
        action = html.unescape(re.search('action="([^"]*)"', tag)[1])
        return urljoin(self.url, action), {name: html.unescape(value) for name, value in fields}


class Reader:
    def __init__(self, start):
        self.cookies, self.home = CookieJar(), urljoin(start, ".")
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))
        self.first = self.get(start)

    def get(self, path, data=None, **headers):
        try:
            response = self._opener.open(Request(urljoin(self.home, path), data, headers), timeout=60)
        except HTTPError as error:
            response = error
        with response:
            return Page(response.url, response.status, response.headers, response.read().decode())

    def post(self, path, fields=None, **headers):
        """With the session's own token against forgery, unless the fields are given."""
        fields = self.first.form("sign-out")[1] if fields is None else fields
        return self.get(path, urlencode(fields).encode(), **headers)

    def submit(self, page, mark, **typed):
        action, fields = page.form(mark)
        return self.post(action, fields | typed)

    def approve(self, page, **altered):
        """Returns the page once the gate has come to rest."""
        page = self.submit(page, "approve", **altered)
        while page.status == 202:
            page = self.submit(page, "data-repeat")
        if 'id="adopting"' in page.source:
            return eventually(lambda: 'id="adopting"' not in (now := self.get(page.url)).source and now)
        return page
