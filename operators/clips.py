"""Measuring the speeds of a pool's clips, and setting them by hand."""

from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context, Event, Operator

from .. import get_pool
from ..pool.editor import speeds
from ..pool.errors import Message
from .base import KeyedOperator, Result


class PREFAB_POOL_OT_measure_clips(KeyedOperator, Operator):
    bl_idname = "prefab_pool.measure_clips"
    bl_label = "Measure Clips"
    bl_description = "Find from its planted feet how fast each clip moves, and which way"

    def run(self, context: Context) -> str:
        key = self.pool(context).key
        if unknown := speeds.measure(key):
            message = "These clips cannot be measured. To use one as a gait, set its speed: {}"
            self.warnings = [Message(message, ", ".join(unknown))]
        return Message('Measured the clips of "{}"', key)


class PREFAB_POOL_OT_set_clip_speed(KeyedOperator, Operator):
    bl_idname = "prefab_pool.set_clip_speed"
    bl_label = "Set Speed"
    bl_description = "Say how fast a clip moves over the ground, in place of what is measured"
    bl_options = {"UNDO", "INTERNAL"}

    clip: StringProperty(name="Clip", description="The name of the clip", options={"HIDDEN"})
    speed: FloatProperty(
        name="Speed",
        description="How fast a plain spawn moves in this clip. Zero for a clip that stands",
        min=0,
        unit="VELOCITY",
    )
    reset: BoolProperty(
        name="Reset", description="Go back to the measured speed", options={"HIDDEN", "SKIP_SAVE"}
    )

    def invoke(self, context: Context, _event: Event) -> Result:
        if self.reset:
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self, title=self.clip)

    def draw(self, _context: Context) -> None:
        self.layout.prop(self, "speed")

    def run(self, context: Context) -> str:
        pool = self.pool(context)
        others = {name: speed for name, speed in pool.settings.speeds.items() if name != self.clip}
        get_pool(pool.key, speeds=others if self.reset else others | {self.clip: self.speed})
        return Message('Changed the speed of "{}". Bake again to see it', self.clip)


classes = (PREFAB_POOL_OT_measure_clips, PREFAB_POOL_OT_set_clip_speed)
