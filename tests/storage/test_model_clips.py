"""The clips of model files: whose they are, what they are called, and what they leave alone."""

import json
import struct
from base64 import b64encode

import bpy
import pytest
from helpers import add, linear, make_rig, reopen, write_model

import prefab_pool as pp


def give_clips(owner, path, clips):
    """Unassigned actions with a fake user, as authors keep them. Each ends at its value."""
    for name, value in clips.items():
        linear(owner, path, (1, (0, 0, 0)), (11, (0, value, 0)))
        data = owner.id_data.animation_data
        data.action.name, data.action.use_fake_user = name, True
        data.action = None
    setattr(owner, path, (0, 0, 0))


def write_hero(path, clips, name="Rig"):
    bone = make_rig(name).pose.bones[0]
    for clip, value in clips.items():
        for frame, y in (1, 0), (11, value):
            bone.location.y = y
            bone.keyframe_insert("location", frame=frame)
        data = bone.id_data.animation_data
        data.action.name, data.action.use_fake_user = clip, True
        data.action = None
    bone.location.y = 0
    return write_model(path)


def height(pool, clip):
    bpy.context.scene.frame_set(1)
    with pool.lease(action=clip) as shot:
        bpy.context.scene.frame_set(20)
        rig = next(obj for obj in shot.objects if obj.pose)
        return round((rig.matrix_world @ rig.pose.bones[0].head).z, 2)


@pytest.mark.parametrize("suffix", ["fbx", "blend", "glb"])
def test_each_file_plays_its_own_clips(suffix, tmp_path):
    files = {"a": {"Hop": 1, "Hop.001": 2, "Duck": -1}, "b": {"Hop": 5, "Hop.001": 6}}
    paths = {key: write_hero(tmp_path / f"{key}.{suffix}", clips) for key, clips in files.items()}
    pools = {key: pp.get_pool(key, path) for key, path in paths.items()}
    for _round in range(2):
        for key, pool in pools.items():
            assert {clip: height(pool, clip) for clip in pool.clips} == files[key]
        with pytest.raises(pp.PoolError, match=r'"Duck" \(its clips: "Hop", "Hop.001"\)'):
            pools["b"].spawn(action="Duck")
        reopen(tmp_path)
        pools = {key: pp.get_pool(key) for key in files}


def test_characters_that_the_user_imported_play_their_own_clips(tmp_path):
    paths = [write_hero(tmp_path / f"{n}.fbx", {"Duck": -n, "Hop": n}) for n in (1, 2)]
    load = bpy.ops.wm.fbx_import if bpy.app.version >= (5, 0) else bpy.ops.import_scene.fbx
    for path in paths:
        load(filepath=str(path))
    pools = [pp.get_pool(name, bpy.data.objects[name]) for name in ("Rig", "Rig.001")]
    assert [height(pool, "Hop") for pool in pools] == [1, 2]


def test_take_keeps_its_name_whatever_its_layer_and_its_rig_are_called(tmp_path):
    rig, clips = "A rig with a name that is rather long", {"Creep left": 1, "Creep right": 2}
    path = write_hero(tmp_path / "hero.fbx", clips, rig)
    layer = f"{rig}|Creep left".encode()
    path.write_bytes(path.read_bytes().replace(layer + b"\0\1AnimL", layer[::-1] + b"\0\1AnimL"))
    pool = pp.get_pool("hero", path)
    assert {clip: height(pool, clip) for clip in pool.clips} == clips


@pytest.mark.xfail(
    bpy.app.version[:2] == (5, 0), reason="its importer reads no take of a whole scene", strict=True
)
def test_take_moves_all_of_its_objects(tmp_path):
    bpy.context.scene.name, bpy.context.scene.frame_end = "Dance", 11
    for name, y in ("Left", 1), ("Right", 2):
        linear(add(name), "location", (1, (0, 0, 0)), (11, (0, y, 0)))
    path = str(tmp_path / "pair.fbx")
    bpy.ops.export_scene.fbx(
        filepath=path, bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False
    )
    bpy.ops.wm.read_homefile(use_empty=True)
    pool = pp.get_pool("pair", path)
    bpy.context.scene.frame_set(100)
    parts = pool.spawn(action="Dance", phase=5).parts
    bpy.context.view_layer.update()
    found = [parts[name].matrix_world.translation.y for name in ("Left", "Right")]
    assert (pool.clips, found) == (["Dance"], pytest.approx([0.5, 1], abs=1e-4))


@pytest.mark.parametrize(
    "track", ["[动作存放]", "NLA 轨道", "Трек НЛА.001", "Pista_ANL", "NlaTrack"]
)
def test_track_that_blender_named_goes_by_its_action(ship, track):
    give_clips(ship, "location", {"Drift": 1})
    made = ship.animation_data.nla_tracks.new()
    made.name = track
    made.strips.new("Strip", 1, bpy.data.actions["Drift"])
    assert pp.get_pool("ship", ship).clips == ["Drift"]


@pytest.mark.parametrize("is_skinned", [False, True])
def test_what_a_gltf_clip_does_not_key_stands_as_in_the_file(is_skinned, tmp_path):
    keys = struct.pack("<8f", 0, 1, 0, -3, 0, 0, -3, 0)
    time = {"bufferView": 0, "componentType": 5126, "count": 2}
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [
            {"name": "Crane", "children": [1, 2]},
            {"name": "Hook", "translation": [0, 2, 0]},
            {"name": "Cab"},
        ],
        "buffers": [{"byteLength": 32, "uri": f"data:;base64,{b64encode(keys).decode()}"}],
        "bufferViews": [{"buffer": 0, "byteLength": 32}],
        "accessors": [time | {"type": "SCALAR"}, time | {"type": "VEC3", "byteOffset": 8}],
        "animations": [
            {
                "name": name,
                "samplers": [{"input": 0, "output": 1}],
                "channels": [{"sampler": 0, "target": {"node": node, "path": "translation"}}],
            }
            for name, node in (("Lower", 1), ("Sink", 2))
        ],
    } | ({"skins": [{"joints": [1, 2]}]} if is_skinned else {})
    (path := tmp_path / "crane.gltf").write_text(json.dumps(tree))
    pool, found = pp.get_pool("crane", path), []
    for clip in ("Sink", "Lower", "Sink"):
        with pool.lease(action=clip) as shot:
            bpy.context.view_layer.update()
            rig = next((obj for obj in shot.objects if obj.pose), None)
            hook = rig.pose.bones["Hook"].matrix if rig else shot.parts["Hook"].matrix_world
            found.append(hook.translation.z)
    assert found == pytest.approx([2, -3, 2], abs=1e-5)


def test_takes_that_nothing_has_played_load_without_warnings(tmp_path, capfd):
    path = write_hero(tmp_path / "hero.fbx", {"Duck": -1, "Hop": 1})
    assert pp.get_pool("hero", path).clips == ["Duck", "Hop"]
    assert "id_root" not in "".join(capfd.readouterr())
