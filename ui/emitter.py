"""The Emitter sub-panel and its parts. A setting shows only while it applies."""

import bpy
from bpy.types import Collection, Context, Object, UILayout

from ..operators import messages
from ..operators.emitter_properties import (
    PREFAB_POOL_PG_emitter,
    PREFAB_POOL_PG_event,
    Spawner,
    draw_share,
    settings_of,
)
from ..pool.editor import overview, tint
from ..pool.emitters import baking, looks
from ..pool.errors import Message, PoolError
from . import emitter_status
from .panels import PoolSubpanel
from .widgets import SidebarPanel, paragraph

_TIMING = {
    "RATE": ["frame_start", "frame_end", "rate"],
    "BURST": ["frame_start", "count"],
    "MARKERS": ["marker", "count"],
    "KEYS": ["frame_start", "frame_end", "rate", "fire"],
}
_TEXT = {"NONE": [], "NUMBER": ["number_min", "number_max"], "LINES": ["lines"]}


def _fields(layout: UILayout, owner: Spawner, *groups: list[str]) -> None:
    layout = layout.column()
    layout.use_property_split = True
    layout.use_property_decorate = False
    for number, names in enumerate(filter(None, groups)):
        if number:
            layout.separator(factor=0.5)
        column = layout.column(align=True)
        for name in names:
            if name == "ground":
                _ground_field(column, owner)
            else:
                column.prop(owner, name)


def _ground_field(layout: UILayout, owner: Spawner) -> None:
    """Blender has no picker for a field that takes both objects and collections."""
    ground = getattr(owner, "ground", None)
    if not isinstance(ground, Collection):
        layout.prop_search(owner, "ground", bpy.data, "objects", icon="OBJECT_DATA")
    if not isinstance(ground, Object):
        text = "Ground" if ground else "or Collection"
        layout.prop_search(
            owner, "ground", bpy.data, "collections", text=text, icon="OUTLINER_COLLECTION"
        )


def _text_fields(spawner: Spawner) -> list[str]:
    applies = spawner.text != "NONE" or looks.has_text(spawner.pool)
    return ["text", *_TEXT[spawner.text]] * applies


def _offer_color(layout: UILayout, key: str) -> None:
    if key and not tint.is_shown(key):
        layout.operator("prefab_pool.show_color", icon="MATERIAL").key = key


class PREFAB_POOL_PT_emitter(PoolSubpanel):
    bl_label = "Emitter"
    bl_options = set()
    bl_order = 0

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = context.view_layer.objects.active
        return bool(obj and settings_of(obj).pool)

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, settings_of(context.view_layer.objects.active)
        row = layout.row(align=True)
        _fields(row, settings, ["pool"])
        row.operator("prefab_pool.add_share", text="", icon="ADD")
        for number, entry in enumerate(settings.mix):
            row = draw_share(layout, entry)
            row.operator("prefab_pool.remove_share", text="", icon="X").index = number
        timing = [*_TIMING[settings.mode], "delay", "life"]
        _fields(layout, settings, ["mode"], timing, ["output"])
        row = layout.row(align=True)
        row.operator("prefab_pool.bake", text="Bake")
        row.operator("prefab_pool.bake_all", text="Bake All")
        row.operator("prefab_pool.free_bake", text="", icon="X")
        self._draw_status(layout, context)

    def _draw_status(self, layout: UILayout, context: Context) -> None:
        obj = context.view_layer.objects.active
        status, take = emitter_status.of(obj), baking.take_of(obj)
        try:
            if status and status.problem:
                paragraph(layout, context, status.problem, "ERROR")
            elif take and take.baked:
                paragraph(layout, context, Message("Baked {} spawn(s)", take.lives), "CHECKMARK")
        except PoolError as error:
            paragraph(layout, context, error.message, "ERROR")


class EmitterPart(SidebarPanel):
    bl_parent_id = "PREFAB_POOL_PT_emitter"
    bl_options = {"DEFAULT_CLOSED"}
    bl_translation_context = messages.CONTEXT

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = context.view_layer.objects.active
        return bool(obj and settings_of(obj).pool)

    def draw(self, context: Context) -> None:
        self.draw_settings(self.layout, settings_of(context.view_layer.objects.active))

    def draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        raise NotImplementedError


class PREFAB_POOL_PT_emitter_source(EmitterPart):
    bl_label = "Source"
    bl_order = -1

    def draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        _fields(layout, settings, ["emit_from"])
        if settings.emit_from in ("POINTS", "FACES"):
            source = ["source", *["density"] * (settings.emit_from == "FACES"), "spacing"]
            _fields(layout, settings, source, ["use_normal"], ["offset"])


class PREFAB_POOL_PT_emitter_motion(EmitterPart):
    bl_label = "Motion"
    bl_order = 0

    def draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        on_path = ["path_width", "spacing", "at_end"]
        flight = on_path if settings.path else ["spread", "gravity", "drag", "inherit"]
        ground = ["ground", *["tilt"] * bool(settings.ground)]
        turning = ["axis", "align", "spin", *["tumble"] * bool(settings.spin)]
        groups = (
            ["path", *["target"] * (not settings.path)],
            ["speed", *flight],
            ground,
            turning * (not settings.gaits),
        )
        _fields(layout, settings, *groups)


class PREFAB_POOL_PT_emitter_animation(EmitterPart):
    bl_label = "Animation"
    bl_order = 1

    def draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        looping = ["loop", *["phase_random"] * settings.loop]
        _fields(layout, settings, ["action", "gaits", *looping * (not settings.gaits)])


class PREFAB_POOL_PT_emitter_variation(EmitterPart):
    bl_label = "Variation"
    bl_order = 2

    def draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        varied = [
            "size_random",
            "speed_random",
            "life_random",
            *["spin_random"] * bool(settings.spin),
        ]
        _fields(
            layout, settings, ["seed", "size"], _text_fields(settings), [*varied, "color_random"]
        )
        if settings.color_random:
            for key in dict.fromkeys([settings.pool, *(entry.pool for entry in settings.mix)]):
                _offer_color(layout, key)


class PREFAB_POOL_PT_emitter_collision(EmitterPart):
    bl_label = "Collision"
    bl_order = 3

    def draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        _fields(layout, settings, ["collision"])
        collides = settings.collision != "NONE"
        bouncing = settings.collision == "BOUNCE" or any(e.bounce for e in settings.events)
        steers = bool(settings.path and settings.spacing)
        if collides or bouncing or steers:
            surface = [*["radius"] * (collides or steers), *["bounce", "friction"] * bouncing]
            _fields(layout, settings, ["colliders"], surface)


class PREFAB_POOL_PT_emitter_events(EmitterPart):
    bl_label = "Events"
    bl_order = 4

    def draw_settings(self, layout: UILayout, settings: PREFAB_POOL_PG_emitter) -> None:
        for number, event in enumerate(settings.events):
            box = layout.box()
            row = box.row()
            row.prop(event, "on", expand=True)
            row.operator("prefab_pool.remove_event", text="", icon="X", emboss=False).index = number
            if event.on == "HIT" and settings.collision == "NONE":
                box.label(text="Needs Collision", icon="ERROR")
            _fields(box, event, ["pool"])
            if event.pool:
                self._draw_event(box, event, has_color=bool(settings.color_random))
        layout.operator("prefab_pool.add_event", icon="ADD")

    def _draw_event(self, box: UILayout, event: PREFAB_POOL_PG_event, *, has_color: bool) -> None:
        inherits = has_color and event.inherit_color
        amounts = ["count", "life", "size", "random", *["color_random"] * (not inherits)]
        flight = ["speed", *["spread"] * bool(event.speed), "gravity"]
        moves = bool(event.speed or event.gravity or event.bounce)
        switches = ["upright", *["bounce"] * moves, *["inherit_color"] * has_color]
        switches += ["inherit_transform"] * (event.on == "END")
        playing = ["action", "loop"] * bool(event.action or overview.clips(event.pool))
        _fields(box, event, amounts, flight, playing, _text_fields(event), switches)
        if inherits or event.color_random:
            _offer_color(box, event.pool)


classes = (
    PREFAB_POOL_PT_emitter,
    PREFAB_POOL_PT_emitter_source,
    PREFAB_POOL_PT_emitter_motion,
    PREFAB_POOL_PT_emitter_animation,
    PREFAB_POOL_PT_emitter_variation,
    PREFAB_POOL_PT_emitter_collision,
    PREFAB_POOL_PT_emitter_events,
)
