"""The faults that are found in a file, and what the file looks like with one."""

import ast
import inspect
from pathlib import Path
from textwrap import dedent

import pytest

from rsi_core.faults import sources
from rsi_core.faults.fault import Kind
from rsi_core.faults.finding import find
from rsi_core.faults.languages import language_of
from rsi_core.faults.syntax import parse
from rsi_core.judging.names import listed

PYTHON = '''\
class Cart:
    def total(self, items, limit):
        """The sum."""
        total = 0

        # Free items do not count.
        if not items:
            return 0

        for item in items:
            if item.price < limit:
                total -= item.discount
            elif item.gift:
                self.wrap(item)  # Café paper
            else:
                total += 1
        self.remember(total)
        return total
'''
JAVASCRIPT = """\
export const total = (items, limit) => {
  if (!items) return 0;

  let sum = 0;
  for (let i = 0; i < items.length; i++) {
    sum += items[i + 1].price; // Café
  }
  if (sum > limit && limit) {
    warn(sum);
  } else {
    thank();
  }
  remember(sum);
  return sum;
};
"""
GO = """\
package shop

func (c *Cart[T]) Total(limit int) (int, error) {
\tsum := c.base - 1
\t// Café
\tif sum > limit {
\t\tc.warn()
\t} else {
\t\tc.thank()
\t}
\tswitch sum {
\tcase 3:
\t\tsum++
\tdefault:
\t\tsum--
\t}

\tc.remember(sum)
\treturn sum, nil
}
"""
TYPED = JAVASCRIPT.replace("(items, limit)", "(items: Item[], limit: number): number")
FILES = {"cart.py": PYTHON, "cart.js": JAVASCRIPT, "cart.ts": TYPED, "cart.tsx": TYPED, "cart.go": GO}


def planted(path, text, kind=None):
    data = dedent(text).encode()
    return [fault.plant(data).decode() for fault in find(path, data) if kind in (None, fault.kind)]


def dropped(path, text, kind):
    return [
        fault.before.decode().strip() for fault in find(path, dedent(text).encode()) if fault.kind == kind
    ]


@pytest.mark.parametrize(
    ("path", "function"), list(zip(FILES, ["Cart.total", *["total"] * 3, "Cart.Total"], strict=True))
)
def test_each_language_gets_every_kind_of_fault_and_still_parses(path, function):
    data = FILES[path].encode()
    faults = find(path, data)
    assert {fault.kind for fault in faults} == set(Kind)
    assert {(fault.path, fault.function) for fault in faults} == {(path, function)}
    for fault in faults:
        changed = fault.plant(data)
        assert not parse(language_of(path), changed).has_error
        pairs = zip(data.splitlines(), changed.splitlines(), strict=False)
        assert next((n for n, (old, new) in enumerate(pairs, 1) if old != new), fault.line) >= fault.line
        assert (
            changed.splitlines()[fault.line - 1 : fault.line]
            != data.splitlines()[fault.line - 1 : fault.line]
        )


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("cart.py", "price < limit", "price <= limit"),
        ("cart.py", "total -= item", "total += item"),
        ("cart.py", "if not items", "if items"),
        (
            "cart.py",
            "        # Free items do not count.\n        if not items:\n            return 0\n\n",
            "",
        ),
        ("cart.py", "            elif item.gift:\n                self.wrap(item)  # Café paper\n", ""),
        ("cart.py", "            else:\n                total += 1\n", ""),
        ("cart.py", "        self.remember(total)\n", ""),
        ("cart.py", PYTHON[PYTHON.index("total = 0") :], "return None\n"),
        ("cart.js", "  if (!items) return 0;\n\n", ""),
        ("cart.js", "i < items", "i <= items"),
        ("cart.js", "[i + 1]", "[i]"),
        ("cart.js", "&&", "||"),
        ("cart.js", " else {\n    thank();\n  }", ""),
        ("cart.ts", TYPED[TYPED.index("if (!items)") : TYPED.rindex("\n};")], "return 0;"),
        ("cart.go", "c.base - 1", "c.base + 1"),
        ("cart.go", "\tcase 3:\n\t\tsum++\n", ""),
        ("cart.go", " else {\n\t\tc.thank()\n\t}", ""),
        ("cart.go", GO[GO.index("sum :=") : GO.rindex("\n}")], "return 0, nil"),
    ],
)
def test_a_fault_is_one_plain_change(path, before, after):
    assert FILES[path].count(before) == 1
    assert FILES[path].replace(before, after) in planted(path, FILES[path])


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("latin-1"),
        lambda text: text.removesuffix("\n").encode(),
    ],
    ids=["CRLF", "BOM", "Latin-1", "no last newline"],
)
def test_a_file_gets_the_same_faults_however_it_is_saved(path, save):
    data = save(FILES[path])
    assert [fault.plant(data) for fault in find(path, data)] == list(map(save, planted(path, FILES[path])))


def test_faults_in_real_code_compile_and_leave_no_gap():
    data = Path(inspect.getfile(dedent)).read_bytes()
    faults = find("wrapping.py", data)
    assert len(faults) > 10
    for fault in faults:
        changed = fault.plant(data)
        assert ast.parse(changed).body
        assert changed.count(b"\n\n\n") <= data.count(b"\n\n\n")
        assert changed.count(b":\n\n") <= data.count(b":\n\n")


def test_jsx_gets_faults():
    text = "function Badge({n}) {\n  return <b>{n > 9 ? <Many /> : n}</b>;\n}\n"
    for path in ("badge.jsx", "badge.js", "badge.tsx"):
        assert planted(path, text) == [text.replace("n > 9", "n >= 9")]


def test_an_emptied_function_keeps_its_own_ending_or_its_docstring():
    assert planted("a.py", "def f(s):\n    a(s)\n    b(s)\n    return s\n", Kind.BODY) == [
        "def f(s):\n    return s\n"
    ]
    assert planted("a.py", 'def f():\n    """Doc."""\n\n    a()\n    b()\n', Kind.BODY) == [
        'def f():\n    """Doc."""\n'
    ]
    assert planted("a.py", "def f():\n    a()\n    b()\n", Kind.BODY) == []
    assert planted("a.js", "function f() {\n  a()\n  b()\n}\n", Kind.BODY) == ["function f() {}\n"]


def test_go_is_left_no_unused_variable_or_import_and_no_missing_return():
    text = """\
    package shop

    import (
    \t"sort"
    \t"strings"
    )

    func f(a []string) Total {
    \terr := load()
    \tif err != nil {
    \t\tfail(err)
    \t}
    \tsort.Strings(a)
    \tstrings.ToLower(a[3])
    \tstrings.ToUpper(a[3])
    \tif err := save(); err != nil {
    \t\tfail(err)
    \t}
    \tif ready() {
    \t\treturn one()
    \t} else {
    \t\treturn other()
    \t}
    }
    """
    assert dropped("a.go", text, Kind.CALL) == ["strings.ToLower(a[3])", "strings.ToUpper(a[3])"]
    assert dropped("a.go", text, Kind.BRANCH) == ["if err := save(); err != nil {\n\t\tfail(err)\n\t}"]
    assert dropped("a.go", text, Kind.BODY) == []


def test_typescript_keeps_the_conditions_that_narrow_a_type():
    text = """\
    function f(a) {
      if (a === undefined) return
      if (typeof a !== "string" && a.b) return
      if (a.length === 7) return
    }
    """
    lines = {
        path: {each.line for each in find(path, dedent(text).encode()) if each.kind != Kind.BODY}
        for path in ("a.js", "a.ts")
    }
    assert lines == {"a.js": {2, 3, 4}, "a.ts": {4}}


def test_typescript_keeps_an_equality_whose_value_is_compared_again():
    text = b"function f(a, b) {\n  if (a === 1) return\n  if (a === 0) return\n  if (b === 7) return\n}\n"
    lines = {
        path: {fault.line for fault in find(path, text) if fault.kind in ("operator", "bound")}
        for path in ("a.js", "a.ts")
    }
    assert lines == {"a.js": {2, 3, 4}, "a.ts": {4}}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def f(n):\n    while n > 0:\n        n -= 1\n"),
        ("a.py", "def f(n):\n    while True:\n        if n == 5:\n            break\n        n = g(n)\n"),
        ("a.py", "def f(n):\n    return n if n < 5 else f(n - 5)\n"),
        ("a.js", "function f(n) {\n  for (let i = n; ok(i); i -= 5) g(i)\n}\n"),
        ("a.go", "package a\n\nfunc f() {\n\tmu.Lock()\n\tn++\n\tmu.Unlock()\n}\n"),
        ("a.go", "package a\n\nfunc f() {\n\tfor n != 5 {\n\t\tstep()\n\t\tn++\n\t}\n}\n"),
    ],
)
def test_nothing_is_planted_that_could_keep_the_tests_from_ending(path, text):
    assert planted(path, text) == []


def test_text_and_code_outside_functions_get_no_fault():
    assert planted("a.py", "N = M - 1\n\ndef f(a, b):\n    return 'a < b' + a + b  # a < b\n") == []


def test_a_syntax_error_spares_only_its_own_function():
    faults = find("a.js", b"function f(a) { return a < 5 }\nfunction g(a) { let = = 5; return a < 5 }\n")
    assert [fault.function for fault in faults] == ["f"]


def test_a_closure_belongs_to_its_function_and_a_wrapper_is_none():
    text = (
        b"(function () {\n  exports.f = function (a) { return a.map(function g(b) { return b < 5 }) }\n})()\n"
    )
    assert [fault.function for fault in find("a.js", text)] == ["exports.f"]


def test_a_fault_is_not_planted_in_other_bytes():
    with pytest.raises(ValueError, match=r"cart\.py has changed"):
        find("cart.py", PYTHON.encode())[0].plant(b"\n" + PYTHON.encode())


def test_only_the_projects_own_program_gets_faults():
    others = listed(
        "tests/a.py a_test.go src/a.test.tsx src/__mocks__/a.js conftest.py testdata/a.go src/fixtures/a.js "
        "vendor/x/a.go pip/_vendor/a.py node_modules/x/a.js dist/a.js a.min.js a.d.ts a.d.mts a.pyi Examples/a.py "
        "docs/conf.py setup.py scripts/a.js build.js vite.config.ts Gulpfile.js api.pb.go api_pb2.py .github/a.js "
        "noxfile.py README.md"
    )
    own = [
        "a.py",
        "src/build/plan.py",
        "cmd/shop/main.go",
        "lib/tools/a.mjs",
        "src/config.ts",
        "pkg/_parse.py",
    ]
    assert [path for path in [*others, *own] if sources.may_hold_faults(path)] == own
    assert find("tests/cart.py", PYTHON.encode()) == []


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("a.go", f"// Code generated by stringer. DO NOT EDIT.\n\n{GO}".encode()),
        ("a.go", f"//go:build ignore\n\n{GO}".encode()),
        ("a.js", f"/**\n * @generated\n */\n{JAVASCRIPT}".encode()),
        ("a.js", b"function f(a){return a<5};" * 50),
        ("a.py", f"# Generated by Django 5.0\n{PYTHON}".encode("utf-8-sig")),
        ("a.py", PYTHON.encode("utf-16")),
    ],
    ids=["go generate", "ignored", "marked", "minified", "header", "UTF-16"],
)
def test_generated_and_minified_files_get_no_fault(path, data):
    assert find(path, data) == []
