"""The Spawn button."""

import numpy as np
from bpy.app.translations import pgettext_tip
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context
from numpy.typing import NDArray

from .. import Instance, Pool, batch
from ..pool import validate
from ..pool.blender.context import views
from ..pool.editor import actions, overview, scatter
from ..pool.errors import Message, PoolError
from .base import KeyedOperator, select_only, selected
from .messages import CONTEXT
from .properties import active_key

_OUTPUTS = (
    ("OBJECTS", "Objects", "Instances, which are real objects"),
    ("CROWD", "Crowd Members", "Points of one object, of which there can be a million"),
    ("PROMOTE", "Objects from Crowd", "Turn the members nearest to the 3D cursor into objects"),
)


def _search_clips(self: "PREFAB_POOL_OT_spawn", context: Context, _text: str) -> list[str]:
    return overview.clips(self.key or active_key(context))


class PREFAB_POOL_OT_spawn(KeyedOperator):
    bl_idname = "prefab_pool.spawn"
    bl_label = "Spawn from Pool"
    bl_description = "Take an instance out of the pool and place it at the 3D cursor"

    @classmethod
    def description(cls, _context: Context, properties: "PREFAB_POOL_OT_spawn") -> str:  # type: ignore[override]
        tips = {name: tip for name, _label, tip in _OUTPUTS[1:]}
        return str(pgettext_tip(tips.get(properties.output, cls.bl_description)))

    output: EnumProperty(
        name="Make",
        description="What is spawned",
        items=_OUTPUTS,
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    crowd: StringProperty(name="Crowd", description="Name of the crowd", default="Crowd")
    count: IntProperty(
        name="Count",
        description="How many instances to spawn at each place",
        default=1,
        min=1,
        soft_max=1000,
    )
    placement: EnumProperty(
        name="Placement",
        description="Where the instances go",
        items=(
            ("CURSOR", "3D Cursor", "At the 3D cursor"),
            ("SELECTED", "Selected Objects", "At each selected object"),
            ("SCATTER", "Scattered", "Scattered on a disc around the 3D cursor"),
        ),
    )
    radius: FloatProperty(
        name="Radius", description="Radius of the disc", default=5, min=0, subtype="DISTANCE"
    )
    seed: IntProperty(name="Seed", description="Another number gives another scatter", min=0)
    loop: BoolProperty(
        name="Loop Clip", description="Repeat an animation, each from another point in it"
    )
    action: StringProperty(
        name="Clip",
        description="The animation to play. Empty for the one that the prefab plays",
        search=_search_clips,
        translation_context=CONTEXT,
    )
    lifetime: FloatProperty(
        name="Lifetime",
        description="Seconds until they are recycled. Zero to keep them",
        soft_min=0,
        subtype="TIME_ABSOLUTE",
    )

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        names = ["key", "output", *["crowd"] * (self.output != "OBJECTS"), "count"]
        if self.output != "PROMOTE":
            names += ["placement", *["radius", "seed"] * (self.placement == "SCATTER")]
            names += ["action", "loop"] * bool(_search_clips(self, context, ""))
            names += ["lifetime"] * (self.output == "OBJECTS")
        for name in names:
            self.layout.prop(self, name)

    def run(self, context: Context) -> str:
        pool = self.pool(context)
        if self.output != "OBJECTS" and self._is_lifetime_given():
            raise PoolError("Lifetime does not apply to a crowd. Leave it out, or spawn objects.")
        if self.output == "PROMOTE":
            return self._promote(context, pool)
        locations = self._locations(context)
        action, phases = self._clip(pool, len(locations))
        loop = self.loop or None
        if self.output == "CROWD":
            crowd = actions.crowd_to_fill(pool.key, self.crowd)
            if crowd.object:
                space = np.array(crowd.object.matrix_world.inverted_safe())
                locations = locations @ space[:3, :3].T + space[:3, 3]
            crowd.spawn(locations, action=action, phase=phases, loop=loop)
            return Message('Added {} member(s) to "{}"', len(locations), crowd.name)
        options = {"collection": actions.spawn_collection(), "lifetime": self.lifetime or None}
        spawned = []
        with batch():
            for phase in [None] if phases is None else np.unique(phases).tolist():
                own = locations if phases is None else locations[phases == phase]
                spawned += pool.spawn_many(own, action=action, phase=phase, loop=loop, **options)
        _show(context, spawned)
        return Message('Spawned {} from "{}"', len(spawned), pool.key)

    def _is_lifetime_given(self) -> bool:
        # Blender remembers the last one, and the redo panel keeps one that it no longer shows.
        is_redone = self.options.is_repeat or self.options.is_repeat_last
        is_set = self.properties.is_property_set("lifetime", ghost=False)
        return bool(self.lifetime) and is_set and not is_redone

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
        # Blender remembers the last clip, which another pool may not have.
        is_remembered = not self.properties.is_property_set("action", ghost=False)
        if is_remembered and self.action and self.action not in pool.clips:
            self.action = ""
        action = self.action or None
        if not self.loop:
            return action, None
        length = actions.clip_length(pool.key, action)
        return action, np.random.default_rng(self.seed).integers(length, size=count)

    def _locations(self, context: Context) -> scatter.Floats:
        places = [context.scene.cursor.location]
        if self.placement == "SELECTED":
            places = [obj.matrix_world.translation for obj in selected(context)]
            if not places:
                raise PoolError("Select an object first")
        actions.require_count(self.count * len(places), as_crowd=self.output == "CROWD")
        if self.placement == "SCATTER":
            return scatter.on_disc(places[0], self.radius, self.count, self.seed)
        return np.tile(np.array(places), (self.count, 1))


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
