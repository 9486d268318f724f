"""The objects of a model: which prefabs can be one, and how it differs from an instance."""

from bpy.types import Collection, Object, TextCurve
from mathutils import Euler

from ..blender import datablocks, hierarchy
from ..blender.transform import Placement
from ..copies import prototype_copies
from ..errors import PoolError
from ..prefab import prototypes, warm
from ..prefab.aspects.modifiers import simulates
from ..prefab.restore_plan import RestorePlan
from ..storage.crowd_record import Coloring, ModelVariant
from ..storage.entries import Entry, PoolState
from . import coloring

# Blender draws seven levels of instances, of which a crowd takes three.
MAX_NESTING = 4
_INSTANCING_NODES = {"COLLECTION_INFO", "INSTANCE_ON_POINTS", "GEOMETRY_TO_INSTANCE"}
# The viewport would draw these for every member, and no render shows them.
_GUIDES = ("ARMATURE", "EMPTY", "LATTICE", "CAMERA", "SPEAKER")


def require_shareable(pool: PoolState, plan: RestorePlan) -> None:
    for obj in datablocks.existing(plan.snapshot.objects):
        is_physical = obj.rigid_body or obj.rigid_body_constraint or obj.particle_systems
        acts = obj.field is not None and obj.field.type != "NONE"
        if is_physical or acts or any(simulates(m) or m.type == "COLLISION" for m in obj.modifiers):
            raise PoolError(
                'The part "{}" of "{}" has physics, particles or a simulation, which the members '
                "of a crowd cannot share. Remove that, or spawn instances.",
                obj.name,
                pool.key,
            )
    if plan.prototypes and _nesting(datablocks.existing(plan.snapshot.objects)) > MAX_NESTING:
        raise PoolError(
            'The instances in "{}" are nested more than {} levels deep, which Blender cannot draw '
            "in a crowd. Make some of them real, or spawn instances.",
            pool.key,
            MAX_NESTING,
        )


def _nesting(objects: list[Object]) -> int:
    """Count the levels of instances that some objects draw, up to one more than the limit."""
    depths = {obj: _levels_of(obj) for obj in objects}
    queue = list(depths)
    for obj in queue:
        for item in prototypes.of([obj]) if depths[obj] <= MAX_NESTING else ():
            for inner in item.all_objects if isinstance(item, Collection) else [item]:
                if (depth := depths[obj] + _levels_of(inner)) > depths.get(inner, -1):
                    depths[inner] = depth
                    queue.append(inner)
    return max(depths.values(), default=0)


def _levels_of(obj: Object) -> int:
    """Count the levels that an object adds, by itself and through the parents that repeat it."""
    levels = sum(o.instance_type in ("VERTS", "FACES") for o in hierarchy.ancestry(obj.parent))
    trees = (getattr(modifier, "node_group", None) for modifier in obj.modifiers)
    kinds = {node.type for tree in trees for node in prototypes.nodes_within(tree)}
    return levels + (obj.instance_type == "COLLECTION") + len(kinds & _INSTANCING_NODES)


def prepare(entry: Entry, variant: ModelVariant) -> None:
    """Put a restored instance at the origin, as the points carry the whole placement."""
    assert entry.binding is not None
    plan, root = entry.binding.plan, entry.objects[0]
    Placement((0, 0, 0), Euler(), (1, 1, 1)).apply(root, plan.default_transform)
    root.delta_location, root.delta_rotation_euler = (0, 0, 0), (0, 0, 0)
    root.delta_rotation_quaternion, root.delta_scale = (1, 0, 0, 0), (1, 1, 1)
    for position, obj in enumerate(entry.objects):
        _hide_guides(obj, is_hidden=position in plan.hidden)
    objects = list(entry.objects)
    if plan.prototypes and (
        variant.pass_index is not None or variant.coloring is not Coloring.AS_IT_IS
    ):
        copies, made = prototype_copies.give(objects)
        entry.set_leftovers([*entry.leftovers(), *made])
        objects += copies
    for obj in objects:
        if made := coloring.apply(obj, variant.coloring):
            entry.set_leftovers([*entry.leftovers(), *made])
        if variant.pass_index is not None:
            obj.pass_index = variant.pass_index
    if variant.text is not None:
        next(
            obj.data for obj in entry.objects if isinstance(obj.data, TextCurve)
        ).body = variant.text


def _hide_guides(obj: Object, *, is_hidden: bool) -> None:
    for bone in obj.pose.bones if obj.pose else ():
        # Append would link the shape into the scene.
        if bone.custom_shape:
            bone.custom_shape = None
    if obj.type == "EMPTY" and (obj.instance_type != "NONE" or obj.modifiers) and not is_hidden:
        obj.empty_display_size = 0
    elif is_hidden or (obj.type in _GUIDES and obj.empty_display_type != "IMAGE"):
        if warm.has_drivers(obj):
            warm.switch(obj, (1, obj[datablocks.SWITCH][1]))
        else:
            obj.hide_viewport = True
