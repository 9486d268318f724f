"""Making pools from the selection, a collection, a file, or assets."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import AssetRepresentation, Context, Event

from .. import get_pool, sample_prefab
from ..pool.editor import actions, overview, sample, sizes
from ..pool.editor.actions import PrefabSource
from ..pool.errors import Message, PoolError
from .base import PoolOperator, Result, nothing_selected, render_warnings, select_only, selected
from .messages import CONTEXT
from .properties import panel_state

# A file that is longer than this is probably in another unit.
_HUGE = 20


class NewPoolOperator(PoolOperator):
    key: StringProperty(
        name="Key",
        description="Name of the pool. Empty to name it after the prefab",
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )

    def prefabs(self, context: Context) -> list[tuple[str, PrefabSource]]:
        """A name for each pool, and its prefab."""
        raise NotImplementedError

    def run(self, context: Context) -> str:
        return self.make(context)

    def make(self, context: Context, **settings: object) -> str:
        key, made = actions.make_pools(self.prefabs(context), self.key, **settings)
        panel_state(context).key = key
        self.warnings = render_warnings([key])
        return (
            Message("Made {} pool(s)", made) if made else Message('"{}" is its pool already', key)
        )


class PREFAB_POOL_OT_new_pool(NewPoolOperator):
    bl_idname = "prefab_pool.new_pool"
    bl_label = "New Pool from Selection"
    bl_description = "Make a pool for each selected object, with its descendants as the prefab"
    poll_message = staticmethod(nothing_selected)

    def prefabs(self, context: Context) -> list[tuple[str, PrefabSource]]:
        return [(obj.name, PrefabSource(obj)) for obj in actions.top_prefabs(selected(context))]


def _search_collections(_self: object, _context: Context, _text: str) -> list[str]:
    return [item.name for item in actions.users_collections()]


class PREFAB_POOL_OT_new_pool_from_collection(NewPoolOperator):
    bl_idname = "prefab_pool.new_pool_from_collection"
    bl_label = "New Pool from Collection"
    bl_description = "Make a pool whose prefab is a whole collection"

    collection: StringProperty(
        name="Collection",
        description="The prefab. Empty for the active collection",
        search=_search_collections,
        options={"SKIP_SAVE"},
    )

    @staticmethod
    def poll_message(context: Context) -> str | None:
        return None if bpy.data.collections else "Put the prefab's objects in a collection first"

    def invoke(self, context: Context, _event: Event) -> Result:
        if not self.collection and not context.collection.is_embedded_data:
            self.collection = context.collection.name
        return context.window_manager.invoke_props_dialog(self)

    def prefabs(self, context: Context) -> list[tuple[str, PrefabSource]]:
        found = bpy.data.collections.get(self.collection) if self.collection else context.collection
        if found is None:
            message = 'There is no collection "{}". Choose one from the list.'
            raise PoolError(message, self.collection)
        return [(found.name, PrefabSource(found))]


class PREFAB_POOL_OT_new_pool_from_file(NewPoolOperator):
    bl_idname = "prefab_pool.new_pool_from_file"
    bl_label = "New Pool from File"
    bl_description = "Make a pool whose prefab is a model file, such as a .blend, glTF or FBX"

    filepath: StringProperty(
        name="File Path", description="The file to load", subtype="FILE_PATH", options={"SKIP_SAVE"}
    )
    filter_glob: StringProperty(
        name="Filter",
        description="The types of file that are shown",
        default=";".join(f"*{extension}" for extension in overview.EXTENSIONS),
        options={"HIDDEN"},
    )
    prefab: StringProperty(
        name="Prefab",
        description="Name of an object or collection in the file. Empty for all that it holds",
        options={"SKIP_SAVE"},
    )
    link: BoolProperty(
        name="Link", description="Link from a .blend instead of appending", options={"SKIP_SAVE"}
    )

    size: FloatProperty(
        name="Size",
        description="The length of a spawn's longest side. Zero to leave it as the file has it",
        min=0,
        subtype="DISTANCE",
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, _event: Event) -> Result:
        if self.filepath:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def prefabs(self, context: Context) -> list[tuple[str, PrefabSource]]:
        name = self.prefab or Path(self.filepath).stem or "Prefab"
        return [(name, PrefabSource(self.filepath, self.prefab or None, self.link))]

    def run(self, context: Context) -> str:
        message = self.make(context, **{"size": self.size} if self.size else {})
        key = panel_state(context).key
        if not self.size and (length := sizes.of(key)) > _HUGE:
            message = '"{}" is {} units long. Set its Size if that is too large'
            return Message(message, key, f"{length:.0f}")
        return message


class PREFAB_POOL_OT_add_sample(PoolOperator):
    bl_idname = "prefab_pool.add_sample"
    bl_label = "Try a Sample"
    bl_description = "Make a pool of a small walking character, and spawn a ring of it"

    def run(self, context: Context) -> str:
        key, _made = actions.make_pools([(sample.NAME, PrefabSource(sample_prefab()))])
        panel_state(context).key = key
        center, collection = context.scene.cursor.location, actions.spawn_collection()
        spawned = sample.spawn_ring(get_pool(key), center, collection)
        context.view_layer.update()
        select_only(context, [spawned[0].root])
        message = "Spawned {}, each with its own clip and clock. Play the animation"
        return Message(message, len(spawned))


def _assets(context: Context) -> list[AssetRepresentation]:
    """The object and collection assets that are selected in any Asset Browser."""
    found = list(getattr(context, "selected_assets", None) or ())
    for window in () if found else context.window_manager.windows:
        for area in window.screen.areas:
            if area.ui_type == "ASSETS":
                with context.temp_override(window=window, area=area):
                    found += getattr(context, "selected_assets", None) or ()
    return [asset for asset in found if asset.id_type in ("OBJECT", "COLLECTION")]


class PREFAB_POOL_OT_new_pool_from_assets(NewPoolOperator):
    bl_idname = "prefab_pool.new_pool_from_assets"
    bl_label = "New Pool from Assets"
    bl_description = "Make a pool for each object or collection selected in the Asset Browser"

    @staticmethod
    def poll_message(context: Context) -> str | None:
        return None if _assets(context) else "Select objects or collections in the Asset Browser"

    def prefabs(self, context: Context) -> list[tuple[str, PrefabSource]]:
        return [
            (
                a.name,
                PrefabSource(a.local_id)
                if a.local_id
                else PrefabSource(a.full_library_path, a.name),
            )
            for a in _assets(context)
        ]


classes = (
    PREFAB_POOL_OT_new_pool,
    PREFAB_POOL_OT_new_pool_from_collection,
    PREFAB_POOL_OT_new_pool_from_file,
    PREFAB_POOL_OT_new_pool_from_assets,
    PREFAB_POOL_OT_add_sample,
)
