"""The aspects that are plain properties and lists of an object."""

from typing import Any

from bpy.types import ID, Object

from ...errors import CannotRestoreError
from .. import rna
from .base import ALWAYS, Builtin, Check, Stack
from .fields import Fields, Group

# Raw channels, because a matrix loses turns past 360 degrees and moves a negative scale.
TRANSFORM_FIELDS = (
    "rotation_mode location rotation_euler rotation_quaternion rotation_axis_angle scale "
    "delta_location delta_rotation_euler delta_rotation_quaternion delta_scale"
)
TRANSFORM = Fields("transform", TRANSFORM_FIELDS)

# Assigning the parent or its bone resets the inverse, so that is written last.
PARENTING = Fields(
    "parenting",
    "parent parent_type parent_bone parent_bone_head_tail_factor use_parent_final_indices "
    "parent_vertices matrix_parent_inverse",
)

HIDE_FLAGS = ("hide_viewport", "hide_render")
VISIBILITY = Fields("visibility", " ".join(HIDE_FLAGS))

APPEARANCE = Fields(
    "appearance",
    "color pass_index lightgroup is_holdout is_shadow_catcher visible_camera visible_diffuse "
    "visible_glossy visible_transmission visible_volume_scatter visible_shadow visible_raycast "
    "hide_probe_volume hide_probe_sphere hide_probe_plane shadow_terminator_normal_offset "
    "shadow_terminator_geometry_offset shadow_terminator_shading_offset "
    "instance_type instance_collection show_instancer_for_render show_instancer_for_viewport "
    "use_instance_vertices_rotation use_instance_faces_scale instance_faces_scale "
    "track_axis up_axis show_only_shape_key active_shape_key_index use_shape_key_edit_mode "
    "add_rest_position_attribute use_simulation_cache use_grease_pencil_lights "
    "hide_select hide_surface_pick display_type display_bounds_type show_in_front show_name "
    "show_axis show_wire show_bounds show_all_edges show_texture_space show_transparent "
    "lock_location lock_rotation lock_rotation_w lock_rotations_4d lock_scale "
    "use_camera_lock_parent",
)

DISPLAY = Group("display")
LIGHT_LINKING = Group("light_linking")
LINE_ART = Group("lineart")
MOTION_PATH = Group("animation_visualization.motion_path")
# A stored index could point past the slots that the mesh has now.
ACTIVE_SLOT = Fields("active_slot", "active_material_index", stored=False)
CONSTRAINTS = Stack("constraints")


class Data(Builtin[ID | None]):
    """Which mesh, curve or other data an object shows."""

    name = "data"
    # A pointer in offline data would make the prefab's mesh multi-user, which blocks Apply.
    stored = False

    def capture(self, obj: Object) -> ID | None:
        return obj.data

    def check(self, value: ID | None) -> Check:
        return lambda obj: obj.data == value

    def restore(self, obj: Object, value: Any) -> None:
        try:
            obj.data = value
        except (TypeError, RuntimeError) as error:
            raise CannotRestoreError("the object was converted to another type") from error


class Empty(Fields):
    """The look of an empty, which is what shows of a reference image."""

    def __init__(self) -> None:
        super().__init__(
            "empty",
            "empty_display_type empty_display_size empty_image_depth empty_image_side "
            "empty_image_offset use_empty_image_alpha show_empty_image_perspective "
            "show_empty_image_orthographic show_empty_image_only_axis_aligned image_user",
        )

    def capture(self, obj: Object) -> Any:
        return super().capture(obj) if obj.type == "EMPTY" else None

    def check(self, value: rna.Tree | None) -> Check:
        return super().check(value) if value else ALWAYS


class GreasePencilStack(Stack):
    """A list that only Grease Pencil objects can fill."""

    def capture(self, obj: Object) -> Any:
        return super().capture(obj) if obj.type in ("GPENCIL", "GREASEPENCIL") else None

    def check(self, value: list[rna.Tree] | None) -> Check:
        return ALWAYS if value is None else super().check(value)
