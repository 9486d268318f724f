"""The object of a crowd, and its own node group, which only connects the stages.

That group is wired once. Later changes give its nodes other variants of their stages, so whatever
the user has added to it stays.
"""

from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, NodeTree
from numpy.typing import ArrayLike, NDArray

from ..blender import compat, datablocks, nodes
from ..blender.nodes import Builder, Socket
from ..copies import crowd_cleanup
from ..lifecycle import batch
from ..prefab import prototypes
from ..storage import crowd_record, points
from ..storage.crowd_record import PROXY, VIEWPORT_AMOUNT, CrowdRecord
from ..storage.entries import PoolState
from ..storage.points import Column, Points
from . import stages, upgrade
from .stages import Stage

# On a crowd's own group: its outline before any edit.
_AS_BUILT = f"{datablocks.PREFIX}_outline"
_SETTINGS: dict[str, dict[str, object]] = {
    VIEWPORT_AMOUNT: {
        "description": "Share of the members that the viewport draws. Renders show all",
        "default_value": 1.0,
        "min_value": 0.0,
        "max_value": 1.0,
        "subtype": "FACTOR",
    },
    PROXY: {"description": "Draw a plain box for each member in the viewport"},
}


def create(
    pool: PoolState, name: str, collection: Collection, take: str | None = None
) -> CrowdRecord:
    """Make a crowd without members in `collection`."""
    sibling, crowd = pool.record.last_crowd(), pool.record.add_crowd(name)
    crowd.take = take
    crowd.mesh = mesh = bpy.data.meshes.new(name)
    crowd.nodes = tree = _copied_group(crowd, sibling) or _new_group(crowd)
    crowd.stored_object = obj = bpy.data.objects.new(name, mesh)
    modifier: Any = obj.modifiers.new("Crowd", "NODES")
    modifier.node_group = tree
    crowd.new_collection()
    collection.objects.link(obj)
    return crowd


def _new_group(crowd: CrowdRecord) -> NodeTree:
    geometry = {"Geometry": "Geometry"}
    tree: Any = nodes.new_group(crowd.name, geometry, geometry)
    tree.is_modifier, group = True, Builder(tree)
    group.finish({"Geometry": _connect_stages(crowd, tree, group)})
    tree[_AS_BUILT] = nodes.outline(tree)
    return tree  # type: ignore[no-any-return]


def _copied_group(crowd: CrowdRecord, sibling: CrowdRecord | None) -> NodeTree | None:
    """Return a copy of another crowd's group, if that is the one that `crowd` would get.

    Blender visits every group of the file for each node and link that is added.
    """
    source: Any = sibling.nodes if sibling and bool(sibling.take) == bool(crowd.take) else None
    if source is None or source.get(_AS_BUILT) != nodes.outline(source):
        return None
    variants = _variants(crowd).items()
    stage_nodes = [node for node in source.nodes if node.type == "GROUP"]
    pairs = list(zip(stage_nodes, variants, strict=False))
    if not all(stage.has_variant(node.node_tree) for node, (stage, _variant) in pairs):
        return None
    tree: Any = datablocks.plain_copy(source)
    tree.name = crowd.name
    for node, (_stage, variant) in pairs:
        if node.node_tree != variant:
            tree.nodes[node.name].node_tree = variant
    return tree  # type: ignore[no-any-return]


def lacks_stages(crowd: CrowdRecord) -> bool:
    """Say whether the user has deleted a stage of the crowd, or a group inside one."""
    groups = [node for node in prototypes.nodes_within(crowd.tree) if node.type == "GROUP"]
    return crowd.is_staged and not (
        all(node.node_tree or not nodes.shared_name(node.id_data) for node in groups)
        and all(any(s.has_variant(node.node_tree) for node in groups) for s in stages.ALL)
    )


def rewire(crowd: CrowdRecord) -> None:
    """Give a crowd a new group. The old one stays in the file if the user has added to it."""
    crowd_cleanup.discard_group(crowd.tree, batch.pending.trash)
    crowd.nodes = tree = _new_group(crowd)
    for modifier in crowd.modifiers():
        modifier.node_group = tree
    crowd.set_inputs()


def _connect_stages(crowd: CrowdRecord, tree: NodeTree, group: Builder) -> Socket:
    own = {"Paths": "Object"} if crowd.take else {"Time Stretch": "Float"}
    inputs = stages.VIEWPORT_INPUTS | {"Models": "Collection"} | own
    tree[crowd_record.INPUTS] = nodes.add_sockets(tree, "INPUT", inputs, _SETTINGS)
    sockets = {name: group.input[name] for name in inputs} | {"Points": group.input}
    # Each stage reads the latest sockets that have the names of its inputs.
    for stage, variant in _variants(crowd).items():
        added = group.subgroup(variant, {n: sockets[n] for n in stage.inputs if n in sockets})
        sockets |= {name: added.named(stage.name)[name] for name in stage.outputs}
    return sockets["Members"]


def _variants(crowd: CrowdRecord) -> dict[Stage, NodeTree]:
    """Return the variant of each stage that the crowd's columns need.

    They read the time only if they must, because that has them evaluated on every frame.
    """
    rows, paths, baked = crowd.points(), crowd.paths, bool(crowd.take)
    samples = Points(paths.data) if paths else rows  # type: ignore[arg-type]
    return {
        stages.VISIBLE: stages.VISIBLE.tree(baked=baked, ends=not baked and rows.has(points.END)),
        stages.PICK_MODEL: stages.PICK_MODEL.tree(
            several=crowd.model_count > 1,
            holds=rows.has(points.AFTER),
            poses=samples.has(points.POSE),
        ),
        stages.VIEWPORT: stages.VIEWPORT.tree(),
        stages.PLACE: stages.PLACE.tree(
            baked=baked,
            paths=paths is not None,
            quaternions=samples.has(points.TURN_W),
            one_size=paths is not None and not samples.has(points.SCALE),
            velocity=rows.has(points.VELOCITY),
            gravity=rows.has(points.GRAVITY),
        ),
        stages.INSTANCE: stages.INSTANCE.tree(),
    }


def update(crowd: CrowdRecord) -> None:
    """Give a crowd the stages and the inputs that its columns and models need."""
    variants = _variants(crowd)
    if not crowd.is_staged:
        tree = _own_group(crowd)
        group = Builder(tree)
        upgrade.replace_flat_nodes(tree, group, _connect_stages(crowd, tree, group))
        crowd.number_models()
        # A modifier that has the group already does not always take the default.
        set_viewport_amount(crowd, 1.0)
    elif _outdated(crowd.tree, variants):
        for node, variant in _outdated(_own_group(crowd), variants):
            # The former one stays for now, as deleting it makes each undo slow.
            for former in (node.node_tree, *nodes.subgroups(node.node_tree)):
                crowd_cleanup.keep_if_edited(former)
            node.node_tree = variant
    crowd.set_inputs()


def set_viewport_amount(crowd: CrowdRecord, share: float) -> None:
    if not crowd.is_staged:
        update(crowd)
    obj = crowd.stored_object
    if obj and (found := crowd_record.input_of(obj, VIEWPORT_AMOUNT)):
        compat.set_node_input(*found, share)
        obj.update_tag()


def _outdated(tree: Any, variants: dict[Stage, NodeTree]) -> list[tuple[Any, NodeTree]]:
    return [
        (node, variant)
        for node in tree.nodes
        for stage, variant in variants.items()
        if stage.has_variant(inner := getattr(node, "node_tree", None))
        and nodes.shared_name(inner) != nodes.shared_name(variant)
    ]


def _own_group(crowd: CrowdRecord) -> NodeTree:
    """Return the crowd's group for a change, as a copy if a duplicate of the user's has it too."""
    tree = crowd.tree
    assert tree is not None
    if crowd_cleanup.has_other_users(crowd, tree):
        tree = datablocks.plain_copy(tree)
        for modifier in crowd.modifiers():
            modifier.node_group = tree
    crowd.nodes = tree
    return tree


def colored(
    crowd: CrowdRecord, default: tuple[float, ...], colors: ArrayLike | None
) -> dict[Column, ArrayLike]:
    """Return the colour column for new members, if the crowd needs one."""
    obj, rows = crowd.stored_object, crowd.points()
    # A material that reads the instancer's colour falls back on that of the crowd's object.
    if obj and obj.color[:] != default:
        obj.color = default
    if colors is None and not rows.has(points.COLOR):
        return {}
    return {points.COLOR._replace(default=default): default if colors is None else colors}


def are_colored(crowd: CrowdRecord) -> NDArray[np.bool_]:
    """Return, for each row, whether it has a colour of its own."""
    obj, rows = crowd.stored_object, crowd.points()
    if obj is None or not rows.has(points.COLOR):
        return np.zeros(len(rows), bool)
    return np.asarray((rows.read(points.COLOR) != np.array(obj.color, np.float32)).any(axis=1))
