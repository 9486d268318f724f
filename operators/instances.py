"""Spawning, recycling and selecting."""

from bpy.props import EnumProperty, FloatProperty, IntProperty
from bpy.types import Context
from mathutils import Vector

from .. import find_instance
from ..pool import validate
from ..pool.blender.context import views
from ..pool.editor import actions, scatter
from ..pool.errors import Message, PoolError
from .base import KeyedOperator, PoolOperator, nothing_selected, select_only, selected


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

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.use_property_split = True
        disc = ("radius", "seed") if self.placement == "SCATTER" else ()
        for name in ("key", "count", "placement", *disc, "lifetime"):
            layout.prop(self, name)

    def run(self, context: Context) -> str:
        pool = self.pool(context)
        spawned = pool.spawn_many(
            self._locations(context),
            collection=actions.spawn_collection(),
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

    def _locations(self, context: Context) -> list[Vector]:
        cursor = context.scene.cursor.location
        places = [cursor]
        if self.placement == "SELECTED":
            places = [obj.matrix_world.translation for obj in selected(context)]
            if not places:
                raise PoolError("Select an object first")
        validate.count(self.count * len(places), "count")
        if self.placement == "SCATTER":
            return scatter.on_disc(cursor, self.radius, self.count, self.seed)
        return places * int(self.count)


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

    @staticmethod
    def poll_message(context: Context) -> str | None:
        if any(map(find_instance, context.view_layer.objects.selected)):
            return None
        return nothing_selected(context) or "Select a spawned instance"

    def run(self, context: Context) -> str:
        count = actions.recycle(selected(context), self.delay)
        if self.delay:
            return Message("Recycling {} instance(s) in {} s", count, f"{self.delay:g}")
        return Message("Recycled {} instance(s)", count)


class PREFAB_POOL_OT_recycle_all(KeyedOperator):
    bl_idname = "prefab_pool.recycle_all"
    bl_label = "Recycle All in Pool"
    bl_description = "Return every live instance of the pool"

    def run(self, context: Context) -> str:
        return Message("Recycled {} instance(s)", self.pool(context).recycle_all())


class PREFAB_POOL_OT_select_instances(KeyedOperator):
    bl_idname = "prefab_pool.select_instances"
    bl_label = "Select Instances of Pool"
    bl_description = "Select the live instances of the pool"

    def run(self, context: Context) -> str:
        objects = [obj for instance in self.pool(context).instances for obj in instance.objects]
        return Message("Selected {} object(s)", select_only(context, objects))


class PREFAB_POOL_OT_select_prefab(KeyedOperator):
    bl_idname = "prefab_pool.select_prefab"
    bl_label = "Select Prefab of Pool"
    bl_description = "Select the objects that the pool copies"

    def run(self, context: Context) -> str:
        prefab = actions.prefab_of_pool(self.pool(context).key)
        count = select_only(context, getattr(prefab, "all_objects", [prefab]))
        if not count:
            message = 'The prefab "{}" is hidden or not in this scene. Show it first.'
            raise PoolError(message, prefab.name)
        return Message("Selected {} object(s)", count)


classes = (
    PREFAB_POOL_OT_spawn,
    PREFAB_POOL_OT_recycle,
    PREFAB_POOL_OT_recycle_all,
    PREFAB_POOL_OT_select_instances,
    PREFAB_POOL_OT_select_prefab,
)
