"""Spawning, recycling and selecting."""
# mypy: disable-error-code="valid-type"

import math
import random
from typing import Any

from bpy.props import EnumProperty, FloatProperty, IntProperty
from bpy.types import Collection
from mathutils import Vector

from ..pool import validate
from ..pool.blender import datablocks
from ..pool.errors import Message, PoolError
from ..pool.lifecycle import recycling
from ..pool.lifecycle.delays import Delay
from ..pool.storage import index
from ..pool.storage.entries import Entry, Status
from ..pool.storage.prefab_sync import OFFLINE, missing_prefab
from .base import KeyedOperator, PoolOperator, nothing_selected, select_only, selected, views


def _target_collection(context: Any) -> Any:
    """The active collection, unless spawning there would hide the instance or alter a prefab."""
    active = context.view_layer.active_layer_collection
    prefabs = [pool.prefab for pool in index.current().pools.values()]
    inside = any(
        active.collection in (prefab, *prefab.children_recursive)
        for prefab in prefabs
        if isinstance(prefab, Collection)
    )
    usable = (
        active.is_visible
        and datablocks.is_local(active.collection)
        and OFFLINE not in active.collection
    )
    return active.collection if usable and not inside else context.scene.collection


class PREFAB_POOL_OT_spawn(KeyedOperator):
    bl_idname = "prefab_pool.spawn"
    bl_label = "Spawn from Pool"
    bl_description = "Take an instance out of the pool and place it at the 3D cursor"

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
    lifetime: FloatProperty(
        name="Lifetime",
        description="Seconds until they are recycled. Zero to keep them",
        soft_min=0,
        subtype="TIME_ABSOLUTE",
    )

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        scatter = ("radius", "seed") if self.placement == "SCATTER" else ()
        for name in ("key", "count", "placement", *scatter, "lifetime"):
            layout.prop(self, name)

    def run(self, context: Any) -> str:
        pool = self.pool(context)
        spawned = pool.spawn_many(
            self._locations(context),
            collection=_target_collection(context),
            lifetime=self.lifetime or None,
        )
        live = [instance for instance in spawned if instance.alive]
        context.view_layer.update()
        for area in views():
            for instance in live if area.spaces.active.local_view else ():
                for obj in instance.objects:
                    obj.local_view_set(area.spaces.active, True)
        select_only(context, [instance.root for instance in live])
        return Message('Spawned {} from "{}"', len(spawned), pool.key)

    def _locations(self, context: Any) -> list[Vector]:
        cursor = context.scene.cursor.location
        places = [cursor]
        if self.placement == "SELECTED":
            places = [obj.matrix_world.translation for obj in selected(context)]
            if not places:
                raise PoolError("Select an object first")
        validate.count(self.count * len(places), "count")
        if self.placement != "SCATTER":
            return places * self.count  # type: ignore[no-any-return]
        generator = random.Random(self.seed)
        locations = []
        for _ in range(self.count):
            angle, reach = generator.uniform(0, math.tau), math.sqrt(generator.random())
            locations.append(
                cursor + Vector((math.cos(angle), math.sin(angle), 0)) * reach * self.radius
            )
        return locations


def _selected_entries(context: Any) -> list[Entry]:
    entries = dict.fromkeys(map(index.current().owner, selected(context)))
    return [entry for entry in entries if entry and entry.status is Status.LIVE]


class PREFAB_POOL_OT_recycle(PoolOperator):
    bl_idname = "prefab_pool.recycle"
    bl_label = "Recycle Selected"
    bl_description = "Return the selected instances to their pools"

    delay: FloatProperty(
        name="Delay",
        description="Seconds to wait. Zero to recycle at once",
        soft_min=0,
        subtype="TIME_ABSOLUTE",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll_message(cls, context: Any) -> str | None:
        known = index.current()
        owners = map(known.owner, context.view_layer.objects.selected)
        if any(entry and entry.status is Status.LIVE for entry in owners):
            return None
        return nothing_selected(context) or "Select a spawned instance"

    def run(self, context: Any) -> str:
        entries = _selected_entries(context)
        recycling.recycle_entries(entries, Delay.parse(self.delay, None, "delay"))
        if self.delay:
            return Message("Recycling {} instance(s) in {} s", len(entries), f"{self.delay:g}")
        return Message("Recycled {} instance(s)", len(entries))


class PREFAB_POOL_OT_recycle_all(KeyedOperator):
    bl_idname = "prefab_pool.recycle_all"
    bl_label = "Recycle All in Pool"
    bl_description = "Return every live instance of the pool"

    def run(self, context: Any) -> str:
        return Message("Recycled {} instance(s)", self.pool(context).recycle_all())


class PREFAB_POOL_OT_select_instances(KeyedOperator):
    bl_idname = "prefab_pool.select_instances"
    bl_label = "Select Instances of Pool"
    bl_description = "Select the live instances of the pool"

    def run(self, context: Any) -> str:
        objects = [obj for instance in self.pool(context).instances for obj in instance.objects]
        return Message("Selected {} object(s)", select_only(context, objects))


class PREFAB_POOL_OT_select_prefab(KeyedOperator):
    bl_idname = "prefab_pool.select_prefab"
    bl_label = "Select Prefab of Pool"
    bl_description = "Select the objects that the pool copies"

    def run(self, context: Any) -> str:
        pool = self.pool(context)
        prefab = pool.prefab
        if prefab is None:
            raise missing_prefab(index.current().require(pool.key))
        count = select_only(context, getattr(prefab, "all_objects", [prefab]))
        if not count:
            raise PoolError(
                'The prefab "{}" is hidden or not in this scene. Show it first.', prefab.name
            )
        return Message("Selected {} object(s)", count)


classes = (
    PREFAB_POOL_OT_spawn,
    PREFAB_POOL_OT_recycle,
    PREFAB_POOL_OT_recycle_all,
    PREFAB_POOL_OT_select_instances,
    PREFAB_POOL_OT_select_prefab,
)
