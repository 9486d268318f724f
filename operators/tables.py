"""Importing a table of trajectories."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..pool.editor import actions, overview
from ..pool.errors import Message
from ..pool.timeline.tables import importing
from .base import KeyedOperator, Result, progress
from .messages import CONTEXT
from .properties import active_key
from .takes import BakeOperator

_FACE = {"AUTO": None, "ON": True, "OFF": False}
# The files of a data set have one layout, so only that is remembered for the next.
_LAYOUT: dict[str, Any] = {"translation_context": CONTEXT}
_OPTION: dict[str, Any] = {"options": {"SKIP_SAVE"}, **_LAYOUT}


def _search_clips(self: Any, context: Context, _text: str) -> list[str]:
    return overview.clips(self.key or active_key(context))


def _search_grounds(_self: object, context: Context, _text: str) -> list[str]:
    own = [obj for obj in context.scene.objects if obj.type == "MESH" and not overview.role(obj)]
    return [item.name for item in (*own, *actions.users_collections())]


class PREFAB_POOL_OT_import_trajectories(BakeOperator, KeyedOperator):
    bl_idname = "prefab_pool.import_trajectories"
    bl_label = "Import Trajectories"
    bl_description = "Play a table, or the file of a tracker or a simulator, as a baked take"

    filepath: StringProperty(
        name="File Path", description="The file to load", subtype="FILE_PATH", options={"SKIP_SAVE"}
    )
    filter_glob: StringProperty(
        name="Filter",
        description="The types of file that are shown",
        default="*.csv;*.tsv;*.txt;*.dat;*.xml;*.sqlite;*.sqlite3;*.db;*.gz",
        options={"HIDDEN"},
    )
    take: StringProperty(
        name="Take", description="Name of the take. Empty for that of the file", **_OPTION
    )
    set_range: BoolProperty(
        name="Set Frame Range",
        description="Make the scene's frame range that of the take",
        default=True,
        **_OPTION,
    )
    columns: StringProperty(
        name="Columns",
        description='What the file calls each column, as in "x=east, y=north". '
        'Without a header their order, as in "frame, id, x, -, y", where - skips one',
        **_LAYOUT,
    )
    fps: FloatProperty(
        name="Frame Rate",
        description="The table's frames a second, unless it states them. Zero for the scene's",
        min=0,
        **_LAYOUT,
    )
    use_start: BoolProperty(
        name="Set Start",
        description="Choose the frame on which the table begins. "
        "Otherwise one with a rate begins on the scene's first frame",
        **_OPTION,
    )
    start: IntProperty(
        name="Start", description="The frame on which the table begins", default=1, **_OPTION
    )
    window: StringProperty(
        name="Time Window",
        description='The first and last time to read, as in "60, 90". '
        "In seconds, or without a rate in frames. Empty for all",
        **_OPTION,
    )
    unit: EnumProperty(
        name="Unit",
        description="The unit of the positions, unless the file states it",
        items=(
            ("FILE", "As in the File", "What the file states, or else metres"),
            ("M", "Metres", "The positions are in metres"),
            ("CM", "Centimetres", "The positions are in centimetres"),
            ("MM", "Millimetres", "The positions are in millimetres"),
            ("FT", "Feet", "The positions are in feet"),
        ),
        **_LAYOUT,
    )
    origin: StringProperty(
        name="Origin",
        description="The X and Y that are taken off each position, in the file's unit. "
        "If this is empty, map coordinates get their middle",
        **_OPTION,
    )
    types: StringProperty(
        name="Types",
        description='A pool for each value of the column type, as in "truck=trucks, bus=buses"',
        **_OPTION,
    )
    face: EnumProperty(
        name="Face Motion",
        description="Whether each life turns to look where it goes",
        items=(
            ("AUTO", "Automatic", "If the table has no angles, and the model's front is known"),
            ("ON", "Always", "Also in place of the table's angles"),
            ("OFF", "Never", "Keep the table's angles, or the prefab's rotation"),
        ),
        **_OPTION,
    )
    use_gaits: BoolProperty(
        name="Use Gaits",
        description="Play the clip that suits each life's speed, with its feet planted",
        default=True,
        **_OPTION,
    )
    gaits: StringProperty(
        name="Gaits",
        description='Clips such as "Idle, Walk, Run". Empty for those that the model seems to have',
        **_OPTION,
    )
    action: StringProperty(
        name="Clip",
        description="One clip for the rows that name none, in place of gaits",
        search=_search_clips,
        **_OPTION,
    )
    loop: BoolProperty(name="Loop", description="Repeat the clips", default=True, **_OPTION)
    ground: StringProperty(
        name="Ground",
        description="The object or collection that the lives stand on",
        search=_search_grounds,
        **_OPTION,
    )
    tilt: FloatProperty(
        name="Tilt",
        description="From upright to along the slope of the ground",
        min=0,
        max=1,
        subtype="FACTOR",
        **_OPTION,
    )

    def form(self) -> importing.Form:
        """Return the options as they stand."""
        same = "take", "crowd", "set_range", "columns", "window", "origin", "types"
        walking = "use_gaits", "gaits", "action", "loop", "ground"
        return importing.Form(
            **{name: getattr(self, name) for name in (*same, *walking)},
            pool=self.key,
            fps=self.fps or None,
            start=self.start if self.use_start else None,
            unit=None if self.unit == "FILE" else self.unit.lower(),
            finds_origin=True,
            face=_FACE[self.face],
            tilt=self.tilt if self.ground else 0,
        )

    def invoke(self, context: Context, _event: Event) -> Result:
        if self.filepath:
            return self.execute(context)
        self.key = self.key or active_key(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, _context: Context) -> None:
        """Leave the file browser's options to the panels in `ui.tables`."""

    def run(self, context: Context) -> str:
        self.pool(context)
        with progress(context, 1) as advance:
            take, notes, gaits = importing.run(self.filepath, self.form(), advance)
        report = self.baked(take)
        self.warnings = [*self.warnings, *notes]
        for sentence in gaits:
            report = Message("{}. {}", report, sentence)
        return report


classes = (PREFAB_POOL_OT_import_trajectories,)
