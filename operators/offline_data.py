"""Generate, Set Kind, Remove and Restore."""

from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context

from .. import batch
from ..pool import offline
from ..pool.editor import actions, overview
from ..pool.errors import Message, PoolError
from .base import PoolOperator, nothing_selected, progress, render_warnings, selected
from .messages import CONTEXT

KIND_ITEMS = (
    ("AUTO", "Automatic", "Choose the kind from the parts"),
    ("NORMAL", "Normal", "Transforms, visibility, materials, properties, modifiers and pose"),
    ("UI", "UI", "Also text, lights and particles, of which each instance gets its own"),
    ("EFFECT", "Effect", "As UI, with animation and particles that start at each spawn"),
)


class PREFAB_POOL_OT_generate_offline_data(PoolOperator):
    bl_idname = "prefab_pool.generate_offline_data"
    bl_label = "Generate Offline Data"
    bl_description = (
        "Store the selected prefabs as they are now. "
        "This offline data is what each spawn starts from, however the prefab changes later"
    )

    kind: EnumProperty(
        name="Kind",
        description="What the offline data restores",
        items=KIND_ITEMS,
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    update: BoolProperty(
        name="Update",
        description="Renew the offline data of the prefab that the active object is a part of",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @staticmethod
    def poll_message(context: Context) -> str | None:
        return None if context.view_layer.objects.active else nothing_selected(context)

    def run(self, context: Context) -> str:
        active = context.view_layer.objects.active
        if self.update and active and (prefab := offline.prefab_of(active)):
            chosen = [prefab]
        elif selected(context):
            chosen = [*actions.top_prefabs(selected(context))]
        else:
            raise PoolError("Select an object first")
        with progress(context, len(chosen)) as advance:
            made = offline.generate_all(chosen, None if self.kind == "AUTO" else self.kind, advance)
        self.warnings = render_warnings(overview.keys_of(chosen))
        parts = sum(len(data.parts) for data in made)
        return Message("Generated offline data for {} prefab(s) with {} part(s)", len(made), parts)


class PREFAB_POOL_OT_set_kind(PoolOperator):
    bl_idname = "prefab_pool.set_kind"
    bl_label = "Set Kind"
    bl_description = "Choose how much the offline data of the active prefab restores"

    kind: EnumProperty(
        name="Kind",
        description="What the offline data restores",
        items=KIND_ITEMS[1:],
        translation_context=CONTEXT,
    )

    @staticmethod
    def poll_message(context: Context) -> str | None:
        return None if context.view_layer.objects.active else "Select an object first"

    def run(self, context: Context) -> str:
        active = context.view_layer.objects.active
        for prefab in actions.prefabs_of([active] if active else []):
            offline.set_kind(prefab, self.kind)
            return Message('Changed the kind of "{}"', prefab.name)
        raise PoolError("Nothing selected has offline data. Select a prefab that has.")


class PREFAB_POOL_OT_remove_offline_data(PoolOperator):
    bl_idname = "prefab_pool.remove_offline_data"
    bl_label = "Remove Offline Data"
    bl_description = "Take the offline data off the selected prefabs"
    poll_message = staticmethod(nothing_selected)

    def run(self, context: Context) -> str:
        chosen = actions.prefabs_with_offline_data(selected(context))
        if not chosen:
            raise PoolError("Nothing selected has offline data. Select a prefab that has.")
        offline.remove_all(chosen)
        return Message("Removed offline data from {} prefab(s)", len(chosen))


class PREFAB_POOL_OT_restore(PoolOperator):
    bl_idname = "prefab_pool.restore"
    bl_label = "Restore from Offline Data"
    bl_description = "Put the selected prefabs and instances back to their offline data"
    poll_message = staticmethod(nothing_selected)

    def run(self, context: Context) -> str:
        prefabs = actions.prefabs_of(selected(context))
        chosen = [*prefabs, *actions.instances_of(selected(context))]
        if not chosen:
            raise PoolError("Nothing selected has offline data. Select a prefab that has.")
        for prefab in prefabs:
            offline.snapshot_of(prefab)
        with batch():
            for target in chosen:
                offline.restore(target)
        return Message(
            "Restored {} prefab(s) and {} instance(s)", len(prefabs), len(chosen) - len(prefabs)
        )


classes = (
    PREFAB_POOL_OT_generate_offline_data,
    PREFAB_POOL_OT_set_kind,
    PREFAB_POOL_OT_remove_offline_data,
    PREFAB_POOL_OT_restore,
)
