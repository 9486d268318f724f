"""The shape of the source: imports point one way, and the types are real."""

import ast
import graphlib
import inspect
import re

from helpers import ROOT

import prefab_pool as pp

# Each may import those before it.
ORDER = (
    "errors validate settings blender geometry prefab storage files copies lifecycle updates "
    "crowds labels pools offline timeline emitters dataset exports audit editor"
).split()
ENTRY_POINTS = (
    "pool.editor pool.errors pool.validate pool.settings pool.pools pool.blender.context "
    "pool.lifecycle.handlers pool.offline pool.lifecycle.queue pool.emitters "
    "pool.timeline.takes pool.timeline.tables.importing "
    "pool.blender.console pool.geometry "
    "pool.exports.run pool.lifecycle.hidden_prefabs"
).split()

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for part in ("pool", "operators", "ui")
    for path in (ROOT / part).rglob("*.py")
}


def imports(name):
    """The add-on's modules that one imports anywhere, also inside functions and for types."""
    package = SOURCES[name].parent.relative_to(ROOT).parts
    for node in ast.walk(ast.parse(SOURCES[name].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*package[: len(package) - node.level + 1], *filter(None, [node.module])]
            for alias in node.names:
                module = ".".join([*base, alias.name])
                yield module if module in SOURCES else ".".join(base)


def test_no_module_is_in_a_cycle():
    graph = {name: set(imports(name)) for name in SOURCES}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(SOURCES)


def test_imports_in_pool_point_one_way():
    for name in filter(lambda name: name.startswith("pool."), SOURCES):
        allowed = ORDER[: ORDER.index(name.split(".")[1]) + 1]
        for module in imports(name):
            assert module.split(".")[:2] in [["pool", part] for part in allowed], (name, module)


def test_pool_has_few_loose_modules():
    assert len(list(ROOT.glob("pool/*.py"))) <= 8


def test_operators_and_panels_use_the_entry_points():
    for name in filter(lambda name: not name.startswith("pool"), SOURCES):
        for module in filter(lambda module: module.startswith("pool"), imports(name)):
            assert module.startswith(tuple(ENTRY_POINTS)), (name, module)


def test_any_is_rare():
    text = "".join(path.read_text("utf-8") for path in SOURCES.values())
    assert len(re.findall(r"\bAny\b", text)) <= 25 * text.count("\n") / 1000


def public_functions():
    for name in pp.__all__:
        item = getattr(pp, name)
        members = vars(item) if inspect.isclass(item) else {name: item}
        for member, value in members.items():
            value = getattr(value, "fget", value)
            if inspect.isfunction(value) and member[0] != "_":
                yield value


def test_public_calls_have_docstrings_and_real_types():
    for function in public_functions():
        assert function.__doc__, function
        # NumPy's own aliases have Any in them, so this reads what is written.
        node = ast.parse("if 1:\n " + inspect.getsource(function).replace("\n", "\n ")).body[0]
        signature = ast.unparse(node.body[0].args) + ast.unparse(node.body[0].returns)
        assert "Any" not in signature, function
