"""What shooter.py is measured against: as much of a pool's calls as it uses, by copy and delete."""

from dataclasses import dataclass

import bpy
from bpy.types import ID, Object, Scene

Triple = tuple[float, float, float]


@dataclass(eq=False)
class Copy:
    root: Object
    blocks: list[ID]
    data: object
    last_frame: float

    def recycle(self) -> None:
        self.last_frame = 0


class Copies:
    def __init__(self, prefab: Object) -> None:
        self.parts = [prefab, *prefab.children_recursive]
        self.instances: list[Copy] = []

    def spawn(
        self, location: Triple, rotation: Triple = (0, 0, 0), data: object = None, frames: int = 0
    ) -> None:
        scene = bpy.context.scene
        twins = {part: part.copy() for part in self.parts}
        blocks: list[ID] = [*twins.values()]
        for part, twin in twins.items():
            if part.parent:
                twin.parent = twins[part.parent]
                twin.matrix_parent_inverse = part.matrix_parent_inverse
            for modifier in twin.modifiers:
                if modifier.type == "ARMATURE":
                    modifier.object = twins[modifier.object]
            if part.type == "LIGHT":
                twin.data = part.data.copy()
                blocks.append(twin.data)
            scene.collection.objects.link(twin)
        for block in blocks if frames else ():
            start_animation(block, scene.frame_current)
        root = twins[self.parts[0]]
        root.location, root.rotation_euler = location, rotation
        last_frame = scene.frame_current + frames - 1 if frames else float("inf")
        self.instances.append(Copy(root, blocks, data, last_frame))


def start_animation(block: ID, frame: int) -> None:
    if (data := block.animation_data) and (action := data.action):
        data.action = None
        data.nla_tracks.new().strips.new(action.name, frame, action)


def copiers(*prefabs: Object) -> tuple[Copies, ...]:
    """Return a `Copies` for each. All that have ended go in one call, before the next frame."""
    made = tuple(map(Copies, prefabs))

    def delete_ended(scene: Scene, *_args: object) -> None:
        frame = scene.frame_current
        ended = [copy for each in made for copy in each.instances if copy.last_frame < frame]
        for each in made:
            each.instances = [copy for copy in each.instances if copy.last_frame >= frame]
        if ended:
            bpy.data.batch_remove([block for copy in ended for block in copy.blocks])

    bpy.app.handlers.frame_change_pre.append(delete_ended)
    return made
