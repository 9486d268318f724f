"""Every string that the interface can show has a Chinese translation, and no other has."""

import ast
import re

from helpers import ROOT

from prefab_pool.ui.zh_hans import STRINGS

_ASSIGNED = {
    "bl_label",
    "bl_description",
    "bl_category",
    "message",
    "reason",
    "text",
    "role",
    "what",
    "fix",
    "cause",
}
_KEYWORDS = {"text", "name", "description", "message", "confirm_text"}
_CALLS = {
    "Finding",
    "label",
    "paragraph",
    "figure",
    "require_object_mode",
    "opened",
    "editing",
    "decode",
    "damaged",
    "check_format",
}
_RETURNING = {"run", "poll_message", "no_pools", "nothing_selected", "_refusals", "cautions"}
_RETURNING |= {"outdated", "_no_emitter", "_no_instance"}
# What only scripts can reach stays in English, like Blender's own Python errors.
_FOR_SCRIPTS = {"cli.py", "zh_hans.py", "episodes.py", "requests.py", "transform.py", "instance.py"}
_UNTRANSLATED = {"X", "Y", "Z", "FBX", "USD"}


def _texts(node):
    """The strings that an expression can be."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(pieces) if any(
            type(p) is ast.Constant and " " in p.value for p in pieces
        ):
            raise AssertionError(f"{ast.unparse(node)} cannot be translated. Use a Message.")
        case ast.IfExp(_, first, second):
            yield from (*_texts(first), *_texts(second))
        case ast.BoolOp(_, items) | ast.Dict(_, items):
            yield from (text for item in items for text in _texts(item))
        case ast.Call(ast.Attribute(_, "get"), [_, default]):
            yield from _texts(default)


def _shown(node):
    match node:
        case ast.Assign([ast.Name(name)], value) if name in _ASSIGNED:
            return [value]
        case ast.Call(
            ast.Name(
                "Message" | "PoolError" | "DamagedError" | "NewerFormatError" | "BlockedDriverError"
            ),
            given,
        ):
            return given[:1]
        case ast.Call(ast.Name("refusal") | ast.Attribute(_, "refusal"), given):
            return given[2:3]
        case ast.Call(ast.Name("_error"), [_, _, cause, *_]) | ast.Call(
            ast.Attribute(_, "error"), [_, cause, *_]
        ):
            return [cause]
        case ast.Call(ast.Name("_fixed"), given):
            return given[-2:]
        case ast.Tuple([ast.Constant(str(identifier)), name, tip]) if identifier.isupper():
            return (
                [name, tip]
                if " " in str(getattr(tip, "value", "")) and type(tip) is ast.Constant
                else []
            )
        case ast.Tuple([_, _, ast.Constant(str(text)) as tip]) if text.endswith(" the axis"):
            return [tip]
        case ast.FunctionDef(name) if name in _RETURNING:
            ends = [item for item in ast.walk(node) if isinstance(item, (ast.Return, ast.Yield))]
            return [end.value for end in ends]
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments, keywords):
            return arguments * (name in _CALLS) + [k.value for k in keywords if k.arg in _KEYWORDS]
    return []


def interface_strings():
    paths = [path for part in ("pool", "operators", "ui") for path in (ROOT / part).rglob("*.py")]
    trees = [ast.parse(p.read_text("utf-8")) for p in sorted(paths) if p.name not in _FOR_SCRIPTS]
    nodes = [shown for tree in trees for node in ast.walk(tree) for shown in _shown(node)]
    return {text: None for node in nodes for text in _texts(node) if re.search("[a-z]|UI", text)}


def test_each_interface_string_has_a_translation():
    assert set(STRINGS) == set(interface_strings())


def test_registered_labels_and_tooltips_are_among_them(addon):
    from prefab_pool import operators

    for cls in operators.classes:
        idname = getattr(cls, "bl_idname", "").partition(".")[2]
        description = getattr(addon, idname).get_rna_type() if idname else cls.bl_rna
        owners = [p for p in description.properties if p.is_runtime and p.identifier != "name"]
        owners += [item for prop in owners for item in getattr(prop, "enum_items", ())]
        for owner in owners + [description] * bool(idname):
            assert owner.description in STRINGS, owner.name
            assert owner.name in STRINGS or owner.name.lstrip("-") in _UNTRANSLATED


def test_translations_keep_every_value():
    for english, chinese in STRINGS.items():
        values = [f"<{number}>" for number in range(english.count("{}"))]
        assert sorted(re.findall(r"<\d>", chinese.format(*values))) == values, english


def test_agreed_terms():
    assert STRINGS["Offline Data"] == "离线数据"
    assert STRINGS["Generate Offline Data"] == "生成离线数据"
    assert STRINGS["Pool"] == "对象池"
