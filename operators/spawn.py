"""The Spawn button."""

import math
from collections.abc import Iterator

import numpy as np
from bpy.app.translations import pgettext_tip
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, Event, Object

from .. import Instance, Pool, batch
from ..pool import validate
from ..pool.blender.context import views
from ..pool.editor import actions, overview, scattering, tint
from ..pool.emitters.settings import Emitter
from ..pool.errors import Message, PoolError
from ..pool.geometry import scatter
from ..pool.geometry.areas import Area
from ..pool.geometry.rows import Floats
from ..pool.geometry.scatter import Places
from .base import KeyedOperator, Result, render_warnings, select_only, selected
from .emitter_properties import PREFAB_POOL_PG_share, clips_to_offer, draw_share, shares_of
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
    "SCATTER": ["radius", "spacing", "avoid"],
    "CURVE": ["offset", "align"],
    "SURFACE": ["use_selection", "density", "spacing", "avoid", "align"],
}


_NUMBERS = "radius", "spacing", "offset", "turn", "turn_random", "size_random", "color_random"
# Not the spacing or the density: the next place may refuse those, and then has no redo panel.
_LOOKS = "align", "turn", "turn_random", "size_random", "color_random"


def _fitted() -> object:
    return FloatProperty(
        name="Fitted",
        description="The length that was last fitted to the prefab",
        default=-1,
        options={"HIDDEN", "SKIP_SAVE"},
    )


def _search_clips(self: "PREFAB_POOL_OT_spawn", context: Context, text: str) -> list[str]:
    return clips_to_offer([self.key or active_key(context), *(e.pool for e in self.mix)], text)


def _search_groups(_self: object, context: Context, _text: str) -> list[str]:
    return sorted({group.name for obj in selected(context) for group in obj.vertex_groups})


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
    mix: CollectionProperty(
        name="Mix",
        description="Further pools that some of the spawns come from",
        type=PREFAB_POOL_PG_share,
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    radius: FloatProperty(
        name="Radius",
        description="Radius of the disc. It suits the prefab and the count until you change it",
        min=0,
        subtype="DISTANCE",
        options={"SKIP_SAVE"},
    )
    spacing: FloatProperty(
        name="Spacing",
        description="The least distance between them. "
        "It suits the prefab and the room until you change it",
        min=0,
        subtype="DISTANCE",
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    avoid: BoolProperty(
        name="Avoid Others",
        description="Keep the spacing from the instances and members that are there already, too",
        default=True,
        options={"SKIP_SAVE"},
    )
    fitted_radius: _fitted()
    fitted_spacing: _fitted()
    use_selection: BoolProperty(
        name="Selected Faces",
        description="Use only the faces that were selected in Edit Mode, if any were",
        default=True,
        options={"SKIP_SAVE"},
    )
    density: StringProperty(
        name="Density",
        description="A vertex group. More stand where its weight is higher, "
        "and none where it is zero",
        search=_search_groups,
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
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
    color_random: FloatProperty(
        name="Random Color",
        description="How far the object color of a spawn goes towards a random hue",
        min=0,
        max=1,
        subtype="FACTOR",
        translation_context=CONTEXT,
        options={"SKIP_SAVE"},
    )
    show_color: BoolProperty(
        name="Show Color in Materials",
        description="Make the prefab's materials show the object color of each instance. "
        "White leaves them as they are",
        options={"SKIP_SAVE"},
    )
    seed: IntProperty(name="Seed", description="Another number gives another scatter", min=0)
    loop: BoolProperty(
        name="Loop Clip",
        description="Repeat an animation, each from another point in it",
        options={"SKIP_SAVE"},
    )
    action: StringProperty(
        name="Clips",
        description="A clip, or several to choose from with commas between. "
        "Empty for what the prefab plays",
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
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "key")
        if self.output != "PROMOTE":
            blank = [entry for entry in self.mix if not entry.pool]
            for entry in [entry for entry in self.mix if entry.pool] + blank[:1]:
                draw_share(self.layout, entry)
        names = ["output", *["crowd"] * (self.output != "OBJECTS"), "count"]
        if self.output != "PROMOTE":
            is_random = self.turn_random or self.size_random or self.color_random or self.loop
            is_random = is_random or shares_of(self.mix) or "," in self.action
            names += ["placement", *_SETTINGS[self.placement], "turn", "turn_random", "size_random"]
            names += ["color_random", *["show_color"] * (self.show_color or bool(self._plain()))]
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
        if self.placement in ("SCATTER", "SURFACE"):
            self._look_like_last(context)
        return self.execute(context)

    def _look_like_last(self, context: Context) -> None:
        """Take the mix, turns, colours and clips of the last spawn, if this adds more of those."""
        last = context.window_manager.operator_properties_last(self.bl_idname)
        kind = self.key or active_key(context), self.output, self.placement
        if (last.key, last.output, last.placement) != kind:
            return
        mix = [entry for entry in last.mix if entry.pool in overview.pools()]
        known = clips_to_offer([last.key, *(entry.pool for entry in mix)], "")
        listed = {name.strip().casefold() for name in last.action.split(",")}
        has_clips = listed <= {"", *map(str.casefold, known)}
        for name in (*_LOOKS, *("action", "loop") * has_clips):
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(last, name))
        for entry in () if self.mix else mix:
            added = self.mix.add()
            added.pool, added.share = entry.pool, entry.share

    def run(self, context: Context) -> str:
        pool = self.pool(context)
        # The redo panel keeps a lifetime that it no longer shows.
        is_redone = self.options.is_repeat or self.options.is_repeat_last
        if self.output != "OBJECTS" and self.lifetime and not is_redone:
            raise PoolError("Lifetime does not apply to a crowd. Leave it out, or spawn objects.")
        if self.output == "PROMOTE":
            return self._promote(context, pool)
        for name in _NUMBERS:
            validate.floats([getattr(self, name)], name, 1)
        for entry in self.mix:
            validate.floats([entry.share], "share", 1)
        # The redo panel can add no row, so it gets a blank one for each other pool.
        for _row in range(len(self.mix), len(overview.pools()) - 1):
            self.mix.add()
        places, seed = self._places(context)
        places = places.varied(self.turn, self.turn_random, self.size_random, seed)
        count = len(places.locations)
        groups = scattering.dealt(self._looks(seed), count)
        if self.output == "CROWD":
            crowds = scattering.add_members(groups, places, self.crowd)
            objects = [crowd.object for crowd in crowds if crowd.object]
            _show(context, objects, objects)
            names = '", "'.join(obj.name for obj in objects)
            message = Message('Added {} member(s) to "{}"', f"{count:,}", names)
        else:
            spawned = scattering.add_instances(groups, places, self.lifetime or None)
            _show_instances(context, spawned)
            keys = '", "'.join(group.pool.key for group in groups)
            message = Message('Spawned {} from "{}"', len(spawned), keys)
        self.warnings = [*render_warnings(self._looks().shares), *self._show_color()]
        return message

    def _looks(self, seed: int = 0) -> Emitter:
        """Return an emitter that would choose the same pools, clips and colours."""
        same = {name: getattr(self, name) for name in ("action", "loop", "color_random")}
        return Emitter(pool=self.key, mix=shares_of(self.mix), seed=seed, phase_random=1, **same)

    def _plain(self) -> list[str]:
        """Return the keys of the pools whose materials would not show the random colour."""
        return [key for key in self._looks().shares if self.color_random and not tint.is_shown(key)]

    def _show_color(self) -> Iterator[str]:
        """Have the materials show the colour if that is asked for, and yield warnings."""
        for key in self._plain():
            if not self.show_color:
                message = 'The materials of "{}" ignore the color. Tick Show Color in Materials'
                yield Message(message, key)
                continue
            try:
                tint.show(key)
            except PoolError as error:
                yield error.message

    def _promote(self, context: Context, pool: Pool) -> str:
        crowd = next((crowd for crowd in pool.crowds if crowd.name == self.crowd), None)
        if crowd is None:
            raise PoolError('The crowd "{}" has no members. Spawn some first.', self.crowd)
        count = validate.count(self.count, "count")
        with batch():
            nearest = actions.nearest_members(crowd, context.scene.cursor.location, count)
            spawned = list(map(crowd.promote, nearest))
        _show_instances(context, spawned)
        return Message("Turned {} member(s) into objects", len(spawned))

    def _places(self, context: Context) -> tuple[Places, int]:
        """Return where the spawns go, and the seed for all else about them."""
        cursor, chosen, count = context.scene.cursor.location, selected(context), self.count
        as_crowd = self.output == "CROWD"
        actions.require_count(count, as_crowd=as_crowd)
        match self.placement:
            case "SELECTED":
                if not chosen:
                    raise PoolError("Select an object first")
                actions.require_count(count * len(chosen), as_crowd=as_crowd)
                places = scatter.at_markers(chosen, count, align=self.align, scale=self.use_scale)
            case "CURVE":
                lines = scatter.lines_of(chosen, context.evaluated_depsgraph_get())
                actions.require_count(count * len(lines), as_crowd=as_crowd)
                places = scatter.along(lines, count, self.offset, align=self.align)
            case "SURFACE" | "SCATTER":
                return self._scattered(context)
            case _ if self.beside and not as_crowd:
                places = actions.free_places(self.key, cursor, count)
            case _:
                places = Places(np.tile(cursor[:], (count, 1)))
        return places, self.seed

    def _scattered(self, context: Context) -> tuple[Places, int]:
        radius, spacing = self._given("radius"), self._given("spacing")
        there, is_disc = scattering.taken_places(), self.placement == "SCATTER"
        taken = there if self.avoid else there[:0]
        width = 0.0
        if spacing is None or (is_disc and radius is None):
            width = scattering.width(list(self._looks().shares)) * (1 + self.size_random)
        area = self._area(context, radius, spacing or width, taken)
        seed, is_firm = scattering.new_seed(area, self.seed, there), spacing is not None
        wanted = width if spacing is None else spacing
        places, kept = scattering.on(
            area, self.count, wanted, seed, taken, firm=is_firm, align=self.align
        )
        self._fit("spacing", kept)
        return places, seed

    def _area(self, context: Context, radius: float | None, step: float, taken: Floats) -> Area:
        if self.placement == "SURFACE":
            chosen, graph = selected(context), context.evaluated_depsgraph_get()
            return scattering.faces(chosen, graph, self.density, selected=self.use_selection)
        disc = scattering.disc(context.scene.cursor.location, radius, self.count, step, taken)
        self._fit("radius", disc.radius)
        return disc

    def _given(self, name: str) -> float | None:
        """Return a length that the user chose, or None for one that is fitted to the prefab."""
        value: float = getattr(self, name)
        is_own = self.properties.is_property_set(name) and value != getattr(self, f"fitted_{name}")
        return value if is_own else None

    def _fit(self, name: str, value: float) -> None:
        """Show a fitted length in the redo panel. It is fitted again until the user changes it."""
        if self._given(name) is None:
            setattr(self, name, value)
            setattr(self, f"fitted_{name}", value)


def _show_instances(context: Context, spawned: list[Instance]) -> None:
    live = [instance for instance in spawned if instance.alive]
    _show(context, [obj for shot in live for obj in shot.objects], [shot.root for shot in live])


def _show(context: Context, objects: list[Object], chosen: list[Object]) -> None:
    """Bring new objects into each local view, and select the chosen ones."""
    context.view_layer.update()
    present = set(context.view_layer.objects.values())
    for area in views():
        for obj in present.intersection(objects) if area.spaces.active.local_view else ():
            obj.local_view_set(area.spaces.active, True)
    select_only(context, chosen)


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
