"""Making pools from the selection, a collection, a file, or assets."""
# mypy: disable-error-code="valid-type"

from itertools import count
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ..pool.blender import datablocks
from ..pool.blender.scene_scan import PRIVATE
from ..pool.errors import Message, PoolError
from ..pool.lifecycle import registry
from ..pool.storage import index, prefab_files
from ..pool.storage.entries import PoolState
from .base import PoolOperator, nothing_selected, selected_prefabs
from .messages import CONTEXT


class NewPoolOperator(PoolOperator):
    key: StringProperty(
        name="Key",
        description="Name of the pool. Empty to name it after the prefab",
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )

    def prefabs(self, context: Any) -> list[tuple[str, tuple[Any, ...]]]:
        """A name for each pool, and the prefab's arguments for `registry.obtain`."""
        raise NotImplementedError

    def run(self, context: Any) -> str:
        made: list[PoolState] = []
        try:
            for name, source in self.prefabs(context):
                pool, is_new = registry.obtain(self.key or _key_for(name, source), *source)
                made += [pool] * is_new
        except PoolError:
            if made:
                registry.clear(made)
            raise
        context.window_manager.prefab_pool.key = pool.key
        return (
            Message("Made {} pool(s)", len(made))
            if made
            else Message('"{}" is its pool already', pool.key)
        )


def _key_for(name: str, source: tuple[Any, ...]) -> str:
    """The key of the prefab's pool if it has one, and else a free one."""
    known = index.current().pools
    for key, pool in known.items():
        if registry.is_prefab_of(pool, *source):
            return key
    numbered = (f"{name} {number}" for number in count(2))
    return name if name not in known else next(key for key in numbered if key not in known)


class PREFAB_POOL_OT_new_pool(NewPoolOperator):
    bl_idname = "prefab_pool.new_pool"
    bl_label = "New Pool from Selection"
    bl_description = "Make a pool for each selected object, with its descendants as the prefab"

    @classmethod
    def poll_message(cls, context: Any) -> str | None:
        return nothing_selected(context)

    def prefabs(self, context: Any) -> list[tuple[str, tuple[Any, ...]]]:
        return [(obj.name, (obj,)) for obj in selected_prefabs(context)]


def _search_collections(_self: Any, _context: Any, _text: str) -> list[str]:
    return [item.name for item in bpy.data.collections if not datablocks.has(item, PRIVATE)]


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

    @classmethod
    def poll_message(cls, context: Any) -> str | None:
        return None if bpy.data.collections else "Put the prefab's objects in a collection first"

    def invoke(self, context: Any, _event: Any) -> Any:
        if not self.collection and not context.collection.is_embedded_data:
            self.collection = context.collection.name
        return context.window_manager.invoke_props_dialog(self)

    def prefabs(self, context: Any) -> list[tuple[str, tuple[Any, ...]]]:
        found = bpy.data.collections.get(self.collection) if self.collection else context.collection
        if found is None:
            raise PoolError(
                'There is no collection "{}". Choose one from the list.', self.collection
            )
        return [(found.name, (found,))]


class PREFAB_POOL_OT_new_pool_from_file(NewPoolOperator):
    bl_idname = "prefab_pool.new_pool_from_file"
    bl_label = "New Pool from File"
    bl_description = "Make a pool whose prefab is a .blend, glTF, FBX, OBJ or USD file"

    filepath: StringProperty(
        name="File Path", description="The file to load", subtype="FILE_PATH", options={"SKIP_SAVE"}
    )
    filter_glob: StringProperty(
        name="Filter",
        description="The types of file that are shown",
        default=";".join(f"*{extension}" for extension in prefab_files.EXTENSIONS),
        options={"HIDDEN"},
    )
    prefab: StringProperty(
        name="Prefab",
        description="Name of an object or collection in the file. Empty for all that it holds",
        options={"SKIP_SAVE"},
    )
    link: BoolProperty(name="Link", description="Link from a .blend instead of appending")

    def invoke(self, context: Any, _event: Any) -> Any:
        if self.filepath:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def prefabs(self, context: Any) -> list[tuple[str, tuple[Any, ...]]]:
        name = self.prefab or Path(self.filepath).stem or "Prefab"
        return [(name, (self.filepath, self.prefab or None, self.link))]


def _assets(context: Any) -> list[Any]:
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

    @classmethod
    def poll_message(cls, context: Any) -> str | None:
        return None if _assets(context) else "Select objects or collections in the Asset Browser"

    def prefabs(self, context: Any) -> list[tuple[str, tuple[Any, ...]]]:
        return [
            (a.name, (a.local_id,) if a.local_id else (a.full_library_path, a.name))
            for a in _assets(context)
        ]


classes = (
    PREFAB_POOL_OT_new_pool,
    PREFAB_POOL_OT_new_pool_from_collection,
    PREFAB_POOL_OT_new_pool_from_file,
    PREFAB_POOL_OT_new_pool_from_assets,
)
