"""Exporting the scene over its frame range."""

import os

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from .. import export
from ..pool.errors import Message
from ..pool.exports.run import EXTENSIONS
from .base import PoolOperator, Result

_FORMATS = (
    ("GLB", "glTF", "Objects and rigs for games and the web, with crowds that stand still"),
    ("FBX", "FBX", "Objects and rigs, without crowds"),
    ("USDC", "USD", "The vertices of each frame, with materials, lights and any crowd"),
    ("ABC", "Alembic", "The vertices of each frame, with any crowd"),
)


class PREFAB_POOL_OT_export(PoolOperator):
    bl_idname = "prefab_pool.export"
    bl_label = "Export Shot"
    bl_description = "Write what the scene renders over its frame range, with every life in it"
    bl_options = {"UNDO"}

    filepath: StringProperty(
        name="File Path",
        description="The file to write",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )
    filter_glob: StringProperty(
        name="Filter",
        description="The types of file that are shown",
        default=";".join(f"*{extension}" for extension in EXTENSIONS),
        options={"HIDDEN"},
    )
    check_existing: BoolProperty(
        name="Check Existing",
        description="Warn before a file is overwritten",
        default=True,
        options={"HIDDEN"},
    )
    format: EnumProperty(
        name="Format", description="Used unless the file's name tells another", items=_FORMATS
    )

    _shown_format = ""

    def invoke(self, context: Context, _event: Event) -> Result:
        if self.filepath:
            return self.execute(context)
        self.filepath = (
            os.path.splitext(bpy.data.filepath)[0] or "shot"
        ) + f".{self.format.lower()}"
        self._shown_format = self.format
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: Context) -> bool:
        """Keep the name in the file browser and the format in step."""
        before, chosen = self.filepath, f".{self.format.lower()}"
        stem, extension = os.path.splitext(before)
        if extension.lower() not in EXTENSIONS:
            self.filepath += chosen if os.path.basename(before) else ""
        elif self._shown_format not in ("", self.format):
            self.filepath = stem + chosen
        self._shown_format = self.format
        return bool(self.filepath != before)

    def run(self, context: Context) -> str:
        if not os.path.splitext(self.filepath)[1]:
            self.check(context)
        export(self.filepath)
        scene, name = context.scene, os.path.basename(self.filepath)
        return Message('Exported frames {} to {} to "{}"', scene.frame_start, scene.frame_end, name)


classes = (PREFAB_POOL_OT_export,)
