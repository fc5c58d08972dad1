"""What differs between the languages. A set of words holds types of node, as the language's grammar names them."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace

import tree_sitter_go
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language as Grammar

from rsi_core.judging.names import listed


@dataclass(frozen=True)
class Language:
    grammar: Grammar
    functions: frozenset[str]
    classes: frozenset[str]
    # What gives its name to a function that has none, with the field that holds the name.
    namers: Mapping[str, str]
    # Nothing in these is changed.
    opaque: frozenset[str]

    binary: frozenset[str]
    negation: str
    number: str
    # Operands that show that an operator is not about numbers or truth.
    literals: frozenset[str]
    # Where the number 0, 1 or 2 is likely to be a bound.
    indexes: frozenset[str]
    call: str

    # The lists of statements or cases, and the members of those that are branches.
    blocks: frozenset[str]
    cases: frozenset[str]
    # Loops that end only when a condition or a jump says so.
    loops: frozenset[str]
    jumps: frozenset[str]
    # Code that holds one of these is never dropped.
    essential: frozenset[str]

    scopes: frozenset[str]
    # Each has the field that holds the variables, or "" if the whole node does.
    declarations: Mapping[str, str]
    assignments: Mapping[str, str]

    # The field of a function that holds the type of its result.
    result: str
    # What an emptied function returns, by a pattern for that type. The empty type stands for an unstated one.
    zeros: Mapping[str, str]
    # Whether a string may be in single quotes.
    single_quotes: bool = True
    # Whether code that may reach a function's end without a value fails to compile.
    must_return: bool = False
    # Whether a condition can change the types in the code that follows it.
    narrows: bool = False
    # Whether its formatter lines up the comments at the ends of neighbouring lines.
    aligns_comments: bool = False


PYTHON = Language(
    grammar=Grammar(tree_sitter_python.language()),
    functions=listed("function_definition"),
    classes=listed("class_definition"),
    namers={},
    opaque=listed("assert_statement decorator parameters type raise_statement"),
    binary=listed("binary_operator boolean_operator comparison_operator augmented_assignment"),
    negation="not_operator",
    number="integer",
    literals=listed("string concatenated_string list tuple dictionary set none lambda"),
    indexes=listed("subscript slice"),
    call="call",
    blocks=listed("block"),
    cases=listed("case_clause"),
    loops=listed("while_statement"),
    jumps=listed("break_statement continue_statement return_statement raise_statement"),
    essential=listed("global_statement nonlocal_statement yield"),
    scopes=listed("function_definition"),
    declarations={"assignment": "left", "import_statement": "name", "import_from_statement": "name"},
    assignments={},
    result="return_type",
    zeros={
        "bool": "False",
        "int": "0",
        "float": "0.0",
        "str": '""',
        r"(\w+\.)?([lL]ist|Sequence|Iterable)(\[[^|]*\])?": "[]",
        r"(\w+\.)?([dD]ict|Mapping)(\[[^|]*\])?": "{}",
        r"|(\w+\.)?(Any|Optional\[.*)|.*\| None": "None",
    },
)

JAVASCRIPT = Language(
    grammar=Grammar(tree_sitter_javascript.language()),
    functions=listed(
        "function_declaration function_expression arrow_function method_definition "
        "generator_function generator_function_declaration"
    ),
    classes=listed("class_declaration abstract_class_declaration class"),
    namers={
        "variable_declarator": "name",
        "assignment_expression": "left",
        "pair": "key",
        "field_definition": "property",
        "public_field_definition": "name",
    },
    opaque=listed(
        "decorator formal_parameters throw_statement type_annotation type_arguments type_alias_declaration "
        "interface_declaration enum_declaration ambient_declaration"
    ),
    binary=listed("binary_expression augmented_assignment_expression"),
    negation="unary_expression",
    number="number",
    literals=listed(
        "string template_string array object null undefined arrow_function jsx_element jsx_self_closing_element"
    ),
    indexes=listed("subscript_expression"),
    call="call_expression",
    blocks=listed("statement_block switch_body"),
    cases=listed("switch_case"),
    loops=listed("while_statement do_statement for_statement"),
    jumps=listed("break_statement continue_statement return_statement throw_statement"),
    essential=listed("statement_identifier yield_expression function_declaration"),
    scopes=listed("statement_block for_statement for_in_statement"),
    declarations={"variable_declarator": "name", "for_in_statement": "left", "import_clause": ""},
    assignments={"assignment_expression": "left"},
    result="return_type",
    zeros={"": "null"},
)

TYPESCRIPT = replace(
    JAVASCRIPT,
    grammar=Grammar(tree_sitter_typescript.language_typescript()),
    # An index may be into a tuple, whose members have different types.
    indexes=frozenset(),
    zeros={
        r"boolean|\w+ is .*": "false",
        "number": "0",
        "string": '""',
        r"(readonly )?[\w.]+\[\]|(Readonly)?Array<[\w.]+>": "[]",
        r"any|unknown|[^=]*\| undefined": "undefined",
        r"[^=]*\| null": "null",
    },
    must_return=True,
    narrows=True,
)

GO = Language(
    grammar=Grammar(tree_sitter_go.language()),
    functions=listed("function_declaration method_declaration func_literal"),
    classes=frozenset(),
    namers={},
    opaque=listed("array_type const_declaration type_declaration select_statement go_statement"),
    binary=listed("binary_expression assignment_statement"),
    negation="unary_expression",
    number="int_literal",
    literals=listed("interpreted_string_literal raw_string_literal nil"),
    indexes=listed("index_expression slice_expression"),
    call="call_expression",
    blocks=listed("statement_list expression_switch_statement type_switch_statement"),
    cases=listed("expression_case type_case"),
    loops=listed("for_statement"),
    jumps=listed("break_statement continue_statement return_statement goto_statement"),
    essential=listed("label_name send_statement go_statement fallthrough_statement"),
    scopes=listed(
        "block if_statement for_statement expression_switch_statement type_switch_statement "
        "expression_case type_case default_case communication_case"
    ),
    declarations={
        "short_var_declaration": "left",
        "var_spec": "name",
        "range_clause": "left",
        "receive_statement": "left",
        "type_switch_statement": "alias",
    },
    assignments={"assignment_statement": "left", "inc_statement": "", "dec_statement": ""},
    result="result",
    zeros={
        "bool": "false",
        r"u?int\d*|float\d+|byte|rune|time\.Duration": "0",
        "string": '""',
        r"error|any|interface\{\}|(\*|\[\]|map\[|func\().*": "nil",
    },
    single_quotes=False,
    must_return=True,
    aligns_comments=True,
)

_BY_SUFFIX = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": replace(TYPESCRIPT, grammar=Grammar(tree_sitter_typescript.language_tsx())),
    ".go": GO,
}
SUFFIXES = tuple(_BY_SUFFIX)


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])
