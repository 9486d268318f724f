"""The tools for the members that are selected in Edit Mode, and Demote."""

import math

import bpy
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Operator

from .. import Crowd, batch, find_instance
from ..pool.editor import actions, member_tools, overview, tint
from ..pool.editor.member_tools import Selection
from ..pool.errors import Message
from . import messages, properties
from .base import PoolOperator, Result, nothing_selected, select_only, selected
from .emitter_properties import clips_to_offer
from .messages import CONTEXT


def edited_crowds(context: Context, *, with_selection: bool = False) -> list[Crowd]:
    """Return the crowds that are in Edit Mode."""
    objects = context.objects_in_mode if context.mode == "EDIT_MESH" else []
    chosen = [obj for obj in objects if obj.data.total_vert_sel or not with_selection]
    return member_tools.crowds_among(chosen) if chosen else []


class MemberTool(PoolOperator):
    """Works on the selected members. It visits Object Mode, where models can be made."""

    returns_to_edit_mode = True

    def change(self, context: Context, selection: Selection) -> str:
        """Do the work, and return the report."""
        raise NotImplementedError

    @staticmethod
    def poll_message(context: Context) -> str | None:
        if edited_crowds(context, with_selection=True):
            return None
        if edited_crowds(context):
            return "Select the points of some members"
        return "Select a crowd, and switch to Edit Mode"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if reason := cls.poll_message(context):
            cls.poll_message_set(messages.report(reason))
        return not reason

    def run(self, context: Context) -> str:
        crowds, returns = edited_crowds(context), True
        # Only the selected objects come back to Edit Mode.
        for obj in context.objects_in_mode:
            obj.select_set(True)
        bpy.ops.object.mode_set(mode="OBJECT")
        try:
            selection = member_tools.selected(crowds)
            with batch():
                report = self.change(context, selection)
            member_tools.note_for_undo()
            returns = self.returns_to_edit_mode
        finally:
            if returns:
                bpy.ops.object.mode_set(mode="EDIT")
        return report


def _count(selection: Selection) -> int:
    return sum(map(len, selection.values()))


class PREFAB_POOL_OT_edit_members(Operator):
    bl_idname = "prefab_pool.edit_members"
    bl_label = "Edit Members"
    bl_description = "Switch to Edit Mode with X-Ray, where each vertex is a member"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        obj = context.view_layer.objects.active
        if obj and obj.visible_get() and member_tools.crowds_among([obj]):
            return True
        cls.poll_message_set(messages.report(Message("Select a crowd first")))
        return False

    def execute(self, context: Context) -> Result:
        # The members stand on their points, and cover them.
        if context.area and context.area.type == "VIEW_3D":
            context.space_data.shading.show_xray = True
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_mode(type="VERT")
        return {"FINISHED"}


class PREFAB_POOL_OT_turn_members(MemberTool):
    bl_idname = "prefab_pool.turn_members"
    bl_label = "Turn Members"
    bl_description = "Turn each selected member where it stands"

    angle: FloatProperty(
        name="Angle", description="About its upright axis", default=math.pi / 4, subtype="ANGLE"
    )
    spread: FloatProperty(
        name="Random Turn",
        description="Turn each by up to this much more, either way",
        min=0,
        max=math.pi,
        subtype="ANGLE",
    )
    seed: IntProperty(name="Seed", description="Another number gives other turns", min=0)

    def change(self, _context: Context, selection: Selection) -> str:
        member_tools.turn(selection, self.angle, self.spread, self.seed)
        return Message("Turned {} member(s)", _count(selection))


class PREFAB_POOL_OT_scale_members(MemberTool):
    bl_idname = "prefab_pool.scale_members"
    bl_label = "Scale Members"
    bl_description = "Make each selected member larger or smaller where it stands"

    factor: FloatProperty(
        name="Factor", description="Times its present size", default=1.1, min=0.001, soft_max=10
    )

    def change(self, _context: Context, selection: Selection) -> str:
        member_tools.scale(selection, self.factor)
        return Message("Scaled {} member(s)", _count(selection))


def offered_clips(context: Context) -> list[str]:
    """Return the clips that any crowd with selected members has."""
    return clips_to_offer((crowd.key for crowd in edited_crowds(context, with_selection=True)), "")


class PREFAB_POOL_OT_set_member_clip(MemberTool):
    bl_idname = "prefab_pool.set_member_clip"
    bl_label = "Set Clip of Members"
    bl_description = "Have the selected members play another clip"

    action: StringProperty(
        name="Clip",
        description="The animation to play. Empty for the one that the prefab plays",
        search=lambda _self, context, _text: offered_clips(context),
        translation_context=CONTEXT,
    )
    loop: BoolProperty(
        name="Loop Clip",
        description="Repeat it. Otherwise it plays once, from the current frame",
        default=True,
    )
    in_step: BoolProperty(
        name="In Step", description="Start all loops together, not each from another point"
    )

    def change(self, _context: Context, selection: Selection) -> str:
        able = {c: ids for c, ids in selection.items() if self.action in overview.clips(c.key)}
        able = able or selection
        member_tools.set_clip(able, self.action or None, loop=self.loop, in_step=self.in_step)
        message = '"{}" has no clip "{}", so its members keep theirs'
        spared = dict.fromkeys(crowd.key for crowd in selection if crowd not in able)
        self.warnings = [Message(message, key, self.action) for key in spared]
        return Message("Set the clip of {} member(s)", _count(able))


class PREFAB_POOL_OT_set_member_color(MemberTool):
    bl_idname = "prefab_pool.set_member_color"
    bl_label = "Set Color of Members"
    bl_description = "Give the selected members a color, which Material Preview and renders show"

    color: FloatVectorProperty(
        name="Color",
        description="The color of the members",
        size=4,
        default=(0.8, 0.05, 0.05, 1),
        min=0,
        soft_max=1,
        subtype="COLOR",
    )
    show: BoolProperty(
        name="Show in Materials",
        description="If no material of the prefab reads the color, make them read it",
        default=True,
    )

    def invoke(self, context: Context, _event: Event) -> Result:
        return context.window_manager.invoke_props_dialog(self)

    def change(self, _context: Context, selection: Selection) -> str:
        for key in dict.fromkeys(crowd.key for crowd in selection):
            if self.show and not tint.is_shown(key):
                tint.show(key)
        member_tools.set_color(selection, self.color[:])
        return Message("Set the color of {} member(s)", _count(selection))


class PREFAB_POOL_OT_move_members(MemberTool):
    bl_idname = "prefab_pool.move_members"
    bl_label = "Move Members to Pool"
    bl_description = "Replace the selected members by those of another pool, in the same places"

    key: StringProperty(
        name="Pool", description="The pool that they move to", search=properties.search_keys
    )

    def change(self, _context: Context, selection: Selection) -> str:
        target = member_tools.move_to_pool(selection, self.key)
        if (obj := target.object) and obj.visible_get():
            obj.select_set(True)
        moved = {crowd: ids for crowd, ids in selection.items() if crowd.key != self.key}
        return Message('Moved {} member(s) to "{}"', _count(moved), (obj or target).name)


class PREFAB_POOL_OT_promote_members(MemberTool):
    bl_idname = "prefab_pool.promote_members"
    bl_label = "Promote Members"
    bl_description = "Turn the selected members into objects, which can be posed one by one"

    returns_to_edit_mode = False

    def change(self, context: Context, selection: Selection) -> str:
        live = [shot for shot in member_tools.promote(selection) if shot.alive]
        context.view_layer.update()
        select_only(context, [shot.root for shot in live])
        return Message("Turned {} member(s) into objects", len(live))


class PREFAB_POOL_OT_demote(PoolOperator):
    bl_idname = "prefab_pool.demote"
    bl_label = "Demote to Members"
    bl_description = (
        "Turn the selected instances into members of a crowd. "
        "They keep their place, clip and color, and no other change"
    )

    @staticmethod
    def poll_message(context: Context) -> str | None:
        if any(map(find_instance, context.view_layer.objects.selected)):
            return None
        return nothing_selected(context) or "Select a spawned instance"

    def run(self, context: Context) -> str:
        shots = actions.instances_of(selected(context))
        crowds = member_tools.demote(shots)
        context.view_layer.update()
        select_only(context, filter(None, (crowd.object for crowd in crowds)))
        return Message("Turned {} instance(s) into members", len(shots))


classes = (
    PREFAB_POOL_OT_edit_members,
    PREFAB_POOL_OT_turn_members,
    PREFAB_POOL_OT_scale_members,
    PREFAB_POOL_OT_set_member_clip,
    PREFAB_POOL_OT_set_member_color,
    PREFAB_POOL_OT_move_members,
    PREFAB_POOL_OT_promote_members,
    PREFAB_POOL_OT_demote,
)
