"""No edit to a file's data goes unseen by the budget."""

import bpy
import pytest
from helpers import add, key, make_rig, material, reopen, write_model

import prefab_pool as pp

D = bpy.data


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rig, skin = make_rig(), D.objects["Skin"]
    key(rig.pose.bones[0], "location", (1, (0, 0, 0)), (5, (0, 1, 0)))
    rig.pose.bones[1].constraints.new("LIMIT_ROTATION")
    skin.data.uv_layers.new()
    skin.data.normals_split_custom_set_from_vertices([(0, 0, 1)] * 8)
    skin.shape_key_add(name="Basis")
    key(skin.shape_key_add(name="Puff"), "value", (1, 0), (5, 1))
    skin.data.materials.append(paint := material("Paint"))
    paint.node_tree.nodes.new("ShaderNodeValToRGB").name = "Ramp"
    paint.node_tree.nodes.new("ShaderNodeRGBCurve").name = "Curves"
    key(paint, "roughness", (1, 0), (5, 1))
    add("Wire", D.curves.new("Wire", "CURVE"), rig).data.splines.new("BEZIER").bezier_points.add(2)
    add("Sign", D.curves.new("Sign", "FONT"), rig)
    add("Cage", D.lattices.new("Cage"), rig)
    add("Lamp", D.lights.new("Lamp", "POINT"), rig).driver_add("scale", 0).driver.expression = "1"
    return write_model(tmp_path_factory.mktemp("kit") / "kit.blend")


def mesh():
    return D.objects["Skin"].data


def node(name):
    return D.materials["Paint"].node_tree.nodes[name]


def first_key():
    action = D.objects["Rig"].animation_data.action
    layers = getattr(action, "layers", None)
    return (layers[0].strips[0].channelbags[0] if layers else action).fcurves[1].keyframe_points[0]


def bones():
    return D.objects["Rig"].pose.bones


EDITS = {
    "weight": lambda: D.objects["Skin"].vertex_groups[0].add([0], 0.5, "REPLACE"),
    "shading": lambda: (
        mesh().polygons[0].__setattr__("use_smooth", not mesh().polygons[0].use_smooth)
    ),
    "seam": lambda: setattr(mesh().edges[0], "use_seam", True),
    "normals": lambda: mesh().normals_split_custom_set_from_vertices([(1, 0, 0)] * 8),
    "flipped": lambda: mesh().polygons[0].flip(),
    "uv": lambda: setattr(mesh().attributes["UVMap"].data[0], "vector", (3, 3)),
    "shape": lambda: setattr(mesh().shape_keys.key_blocks["Puff"].data[0], "co", (3, 3, 3)),
    "key": lambda: setattr(first_key(), "co", (1, 3)),
    "easing": lambda: setattr(first_key(), "interpolation", "BOUNCE"),
    "pose": lambda: setattr(bones()[1], "location", (1, 0, 0)),
    "bone": lambda: setattr(bones()[1].bone, "use_deform", False),
    "bone property": lambda: bones()[1].__setitem__("grip", 1),
    "constraint": lambda: setattr(bones()[1].constraints[0], "max_x", 1),
    "beside keys": lambda: setattr(D.materials["Paint"], "metallic", 1),
    "beside a driver": lambda: setattr(D.objects["Lamp"], "scale", (1, 2, 1)),
    "ramp": lambda: setattr(node("Ramp").color_ramp.elements[1], "position", 0.5),
    "curves": lambda: node("Curves").mapping.curves[0].points.new(0.5, 0.2),
    "link": lambda: node("Ramp").id_data.links.new(
        node("Ramp").outputs[0], node("Curves").inputs[1]
    ),
    "spline": lambda: setattr(D.curves["Wire"].splines[0].bezier_points[1], "tilt", 1),
    "text": lambda: setattr(D.curves["Sign"], "body", "Stop"),
    "lattice": lambda: setattr(D.lattices["Cage"].points[0], "co_deform", (3, 3, 3)),
    "driver": lambda: setattr(
        D.objects["Lamp"].animation_data.drivers[0].driver, "expression", "2"
    ),
    "cycles": lambda: setattr(D.objects["Skin"].cycles, "use_motion_blur", False),
    "name": lambda: setattr(D.materials["Paint"], "name", "Mine"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_file_stays(kit, edit):
    pool = pp.get_pool("kit", kit)
    EDITS[edit]()
    pp.set_budget(files=0)
    assert pool.prefab is not None


def test_playing_and_reopening_are_no_edits(kit, tmp_path, addon):
    pp.spawn("kit", kit)
    bpy.context.scene.frame_set(3)
    reopen(tmp_path)
    assert D.objects["Skin"].cycles.use_motion_blur
    pp.get_pool("kit").recycle_all()
    pp.set_budget(files=0)
    assert not D.objects


def test_file_with_sculpted_levels_stays_as_they_cannot_be_read(tmp_path):
    add("Rock").modifiers.new("Multires", "MULTIRES")
    pool = pp.get_pool("rock", write_model(tmp_path / "rock.blend"))
    pp.set_budget(files=0)
    assert pool.prefab is not None
