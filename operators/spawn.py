"""The Spawn button."""

import math

import numpy as np
from bpy.app.translations import pgettext_tip
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event
from mathutils import Quaternion
from numpy.typing import NDArray

from .. import Instance, Pool, batch
from ..pool import validate
from ..pool.blender.context import views
from ..pool.editor import actions, overview
from ..pool.errors import Message, PoolError
from ..pool.geometry import scatter
from ..pool.geometry.scatter import Places
from .base import KeyedOperator, Result, render_warnings, select_only, selected
from .messages import CONTEXT
from .properties import active_key

_OUTPUTS = (
    ("OBJECTS", "Objects", "Instances, which are real objects"),
    ("CROWD", "Crowd Members", "Points of one object, of which there can be a million"),
    ("PROMOTE", "Objects from Crowd", "Turn the members nearest to the 3D cursor into objects"),
)
_PLACEMENTS = (
    ("CURSOR", "3D Cursor", "At the 3D cursor"),
    ("SELECTED", "Selected Objects", "At each selected object"),
    ("SCATTER", "Scattered", "Scattered on a disc around the 3D cursor"),
    ("CURVE", "Along Curve", "At even distances along the selected curves"),
    ("SURFACE", "On Surface", "Scattered over the faces of the selected objects"),
)
_SETTINGS = {
    "CURSOR": ["beside"],
    "SELECTED": ["align", "use_scale"],
    "SCATTER": ["radius"],
    "CURVE": ["offset", "align"],
    "SURFACE": ["align"],
}


def _search_clips(self: "PREFAB_POOL_OT_spawn", context: Context, _text: str) -> list[str]:
    return overview.clips(self.key or active_key(context))


class PREFAB_POOL_OT_spawn(KeyedOperator):
    bl_idname = "prefab_pool.spawn"
    bl_label = "Spawn from Pool"
    bl_description = "Take an instance out of the pool and place it at the 3D cursor"

    @classmethod
    def description(cls, _context: Context, properties: "PREFAB_POOL_OT_spawn") -> str:  # type: ignore[override]
        tips = {name: tip for name, _label, tip in (*_OUTPUTS[1:], *_PLACEMENTS[1:])}
        tip = tips.get(properties.output) or tips.get(properties.placement)
        return str(pgettext_tip(tip or cls.bl_description))

    output: EnumProperty(
        name="Make",
        description="What is spawned",
        items=_OUTPUTS,
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    crowd: StringProperty(name="Crowd", description="Name of the crowd", default="Crowd")
    # Blender would carry the others over to the next plain Spawn.
    count: IntProperty(
        name="Count",
        description="How many instances to spawn at each place",
        default=1,
        min=1,
        soft_max=1000,
        options={"SKIP_SAVE"},
    )
    placement: EnumProperty(
        name="Placement",
        description="Where the instances go",
        items=_PLACEMENTS,
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    beside: BoolProperty(
        name="Step Aside",
        description="Go beside the prefab or an instance that stands at the 3D cursor",
        options={"SKIP_SAVE"},
    )
    radius: FloatProperty(
        name="Radius", description="Radius of the disc", default=5, min=0, subtype="DISTANCE"
    )
    offset: FloatProperty(
        name="Offset",
        description="How far to the right of the curve they stand",
        subtype="DISTANCE",
        options={"SKIP_SAVE"},
    )
    align: BoolProperty(
        name="Align Rotation",
        description="Turn each as its marker, with X along the curve, or with Z along the normal",
        options={"SKIP_SAVE"},
    )
    use_scale: BoolProperty(
        name="Take Scale", description="Scale each as its marker is", options={"SKIP_SAVE"}
    )
    turn: FloatProperty(
        name="Turn",
        description="Turn each about its upright axis",
        subtype="ANGLE",
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    turn_random: FloatProperty(
        name="Random Turn",
        description="Turn each by up to this much more, either way",
        min=0,
        max=math.pi,
        subtype="ANGLE",
        options={"SKIP_SAVE"},
    )
    size_random: FloatProperty(
        name="Random Size",
        description="Make each larger or smaller by up to this share",
        min=0,
        max=0.99,
        subtype="FACTOR",
        options={"SKIP_SAVE"},
    )
    seed: IntProperty(name="Seed", description="Another number gives another scatter", min=0)
    loop: BoolProperty(
        name="Loop Clip",
        description="Repeat an animation, each from another point in it",
        options={"SKIP_SAVE"},
    )
    action: StringProperty(
        name="Clip",
        description="The animation to play. Empty for the one that the prefab plays",
        search=_search_clips,
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    lifetime: FloatProperty(
        name="Lifetime",
        description="Seconds until they are recycled. Zero to keep them",
        soft_min=0,
        subtype="TIME_ABSOLUTE",
        options={"SKIP_SAVE"},
    )

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        names = ["key", "output", *["crowd"] * (self.output != "OBJECTS"), "count"]
        if self.output != "PROMOTE":
            is_random = self.turn_random or self.size_random or self.loop
            names += ["placement", *_SETTINGS[self.placement], "turn", "turn_random", "size_random"]
            names += ["seed"] * bool(is_random or self.placement in ("SCATTER", "SURFACE"))
            names += ["action", "loop"] * bool(_search_clips(self, context, ""))
            names += ["lifetime"] * (self.output == "OBJECTS")
        for name in names:
            if name != "beside" or self.output == "OBJECTS":
                self.layout.prop(self, name)

    def invoke(self, context: Context, _event: Event) -> Result:
        # A script means the very place that it gives.
        if not self.properties.is_property_set("beside"):
            self.beside = True
        return self.execute(context)

    def run(self, context: Context) -> str:
        pool = self.pool(context)
        # The redo panel keeps a lifetime that it no longer shows.
        is_redone = self.options.is_repeat or self.options.is_repeat_last
        if self.output != "OBJECTS" and self.lifetime and not is_redone:
            raise PoolError("Lifetime does not apply to a crowd. Leave it out, or spawn objects.")
        if self.output == "PROMOTE":
            return self._promote(context, pool)
        for name in ("radius", "offset", "turn", "turn_random", "size_random"):
            validate.floats([getattr(self, name)], name, 1)
        places = self._places(context)
        places = places.varied(self.turn, self.turn_random, self.size_random, self.seed)
        action, phases = self._clip(pool, len(places.locations))
        if self.output == "CROWD":
            crowd = actions.crowd_to_fill(pool.key, self.crowd)
            places = places.within(crowd.object.matrix_world) if crowd.object else places
            rows = actions.for_roots(pool.key, places).rows()
            crowd.spawn(*rows, action=action, phase=phases, loop=self.loop or None)
            message = Message('Added {} member(s) to "{}"', len(places.locations), crowd.name)
        else:
            spawned = self._spawn(pool, actions.for_roots(pool.key, places), action, phases)
            _show(context, spawned)
            message = Message('Spawned {} from "{}"', len(spawned), pool.key)
        self.warnings = render_warnings([pool.key])
        return message

    def _spawn(
        self, pool: Pool, places: Places, action: str | None, phases: NDArray[np.int64] | None
    ) -> list[Instance]:
        options = {"collection": actions.spawn_collection(), "lifetime": self.lifetime or None}
        options |= {"action": action, "loop": self.loop or None}
        spawned = []
        with batch():
            for phase in [None] if phases is None else np.unique(phases).tolist():
                locations, turns, scales = places.rows(None if phases is None else phases == phase)
                rotations = None if turns is None else list(map(Quaternion, turns.tolist()))
                spawned += pool.spawn_many(locations, rotations, scales, phase=phase, **options)
            if places.rotations is not None or places.scales is not None:
                actions.note_relative(spawned)
        return spawned

    def _promote(self, context: Context, pool: Pool) -> str:
        crowd = next((crowd for crowd in pool.crowds if crowd.name == self.crowd), None)
        if crowd is None:
            raise PoolError('The crowd "{}" has no members. Spawn some first.', self.crowd)
        count = validate.count(self.count, "count")
        with batch():
            nearest = actions.nearest_members(crowd, context.scene.cursor.location, count)
            spawned = list(map(crowd.promote, nearest))
        _show(context, spawned)
        return Message("Turned {} member(s) into objects", len(spawned))

    def _clip(self, pool: Pool, count: int) -> tuple[str | None, NDArray[np.int64] | None]:
        action = self.action or None
        if not self.loop:
            return action, None
        length = actions.clip_length(pool.key, action)
        return action, np.random.default_rng(self.seed).integers(length, size=count)

    def _places(self, context: Context) -> Places:
        cursor, chosen, count = context.scene.cursor.location, selected(context), self.count
        as_crowd = self.output == "CROWD"
        actions.require_count(count, as_crowd=as_crowd)
        match self.placement:
            case "SELECTED":
                if not chosen:
                    raise PoolError("Select an object first")
                actions.require_count(count * len(chosen), as_crowd=as_crowd)
                return scatter.at_markers(chosen, count, align=self.align, scale=self.use_scale)
            case "CURVE":
                lines = scatter.lines_of(chosen, context.evaluated_depsgraph_get())
                actions.require_count(count * len(lines), as_crowd=as_crowd)
                return scatter.along(lines, count, self.offset, align=self.align)
            case "SURFACE":
                graph = context.evaluated_depsgraph_get()
                return scatter.on_surfaces(chosen, graph, count, self.seed, align=self.align)
            case "SCATTER":
                return scatter.on_disc(cursor, self.radius, count, self.seed)
        if self.beside and not as_crowd:
            return actions.free_places(self.key, cursor, count)
        return Places(np.tile(cursor[:], (count, 1)))


def _show(context: Context, spawned: list[Instance]) -> None:
    live = [instance for instance in spawned if instance.alive]
    context.view_layer.update()
    for area in views():
        for instance in live if area.spaces.active.local_view else ():
            for obj in instance.objects:
                obj.local_view_set(area.spaces.active, True)
    select_only(context, [instance.root for instance in live])


class PREFAB_POOL_OT_remove_crowd(KeyedOperator):
    bl_idname = "prefab_pool.remove_crowd"
    bl_label = "Remove Crowd"
    bl_description = "Delete a crowd with all its members"
    bl_options = {"UNDO", "INTERNAL"}

    crowd: StringProperty(name="Crowd", description="Name of the crowd", default="Crowd")

    def run(self, context: Context) -> str:
        for crowd in self.pool(context).crowds:
            if crowd.name == self.crowd:
                actions.remove_crowd(crowd)
        return Message('Cleared "{}"', self.crowd)


classes = (PREFAB_POOL_OT_spawn, PREFAB_POOL_OT_remove_crowd)
