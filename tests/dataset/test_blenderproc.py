"""Against the published BlenderProc, by its own `run` command. `nox -s blenderproc` installs it."""

import json
import sys
import textwrap

import bpy
import numpy as np
import pytest
from helpers import ROOT, make_ship, pixels, run

RUN = sys.executable, ROOT / "tools" / "blenderproc_on_bpy.py"
SET_UP = f"""import blenderproc as bproc
import sys, bpy, numpy as np, prefab_pool as pp
sys.path.insert(0, {str(ROOT / "tests")!r})
from helpers import census, shape

path = sys.argv[1]
bproc.init()
bproc.camera.set_resolution(48, 48)
bproc.renderer.set_max_amount_of_samples(1)
bproc.renderer.set_denoiser(None)

def add_stage():
    floor = bproc.object.create_primitive("CUBE", scale=(9, 9, 0.5), location=(0, 0, -0.5))
    floor.enable_rigidbody(active=False, collision_shape="BOX")
    bproc.types.Light("SUN")
    bproc.camera.add_camera_pose(bproc.math.build_transformation_mat((0, 0, 12), (0, 0, 0)), 0)

def segment():
    bproc.renderer.enable_segmentation_output(
        map_by=["category_id", "instance", "name"], default_values={{"category_id": 0}}
    )
"""


@pytest.fixture
def models(tmp_path):
    (folder := tmp_path / "models").mkdir()
    make_ship()
    bpy.ops.export_scene.gltf(filepath=str(folder / "ship.glb"))
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_monkey_add()
    bpy.ops.wm.obj_export(filepath=str(folder / "monkey.obj"))
    return folder


@pytest.fixture
def check(models, tmp_path):
    def run_script(code, model="ship.glb"):
        (script := tmp_path / "script.py").write_text(SET_UP + textwrap.dedent(code))
        run(*RUN, script, models / model)

    return run_script


def projected(box, size):
    """The pixels that a box in the world covers, from the example's camera."""
    corners = np.array(np.meshgrid(*np.transpose(box))).reshape(3, -1).T - (0, -1.5, 2)
    cos, sin = np.cos(0.64), np.sin(0.64)
    x, y, z = (corners @ [[1, 0, 0], [0, cos, -sin], [0, sin, cos]]).T
    found = size / 2 + np.transpose([x, -y]) / -z[:, None] * size / 2 / np.tan(0.691111 / 2)
    return found.min(axis=0).clip(0, size), found.max(axis=0).clip(0, size)


def test_example_writes_coco_that_agrees_with_the_manifest(models, tmp_path):
    example, folder = ROOT / "examples" / "blenderproc_coco.py", tmp_path / "coco"
    run(*RUN, example, models, folder, "--count", "3", "--size", "128")
    coco = json.loads((folder / "coco_annotations.json").read_text())
    assert {category["id"] for category in coco["categories"]} == {1, 2}
    assert len(coco["images"]) == 3
    for seed, image in enumerate(coco["images"]):
        assert pixels(folder / image["file_name"]).std() > 1
        labels = json.loads((folder / f"{seed:06}.json").read_text())
        notes = [note for note in coco["annotations"] if note["image_id"] == image["id"]]
        assert len(notes) == len(labels) == 5
        for note, label in zip(notes, labels, strict=True):
            assert note["category_id"] == label["data"]["category_id"]
            assert abs(label["bounding_box"][0][2]) < 0.01
            low, high = projected(label["bounding_box"], 128)
            corner, size = np.reshape(note["bbox"], (2, 2))
            assert (corner >= low - 1).all() and (corner + size <= high + 1).all()
            assert (size > 0.4 * (high - low)).all()


def test_segmentation_sees_only_live_props_and_their_own_labels(check):
    check("""
        add_stage()
        segment()
        pool = pp.get_pool("ship", path, prewarm=3)
        for count, category in ((3, 7), (1, None), (2, 9)):
            with pp.episode():
                for number in range(count):
                    prop = pool.spawn((3 * number - 4, 0, 1), pass_index=number + 2)
                    for part in prop.objects if category else ():
                        part["category_id"] = category
                passes = bproc.renderer.render()
            assert set(passes["instance_segmaps"][0].flat) == set(range(1, count + 2))
            assert set(passes["category_id_segmaps"][0].flat) == {0, category or 0}
        assert (pool.stats.created, pp.audit()) == (3, [])
    """)


def test_indices_that_blenderproc_gives_end_with_the_life(check):
    check("""
        add_stage()
        with pp.episode() as episode:
            prop = pp.spawn("ship", path, location=(1, 1, 1))
            segment()
            seen = bproc.renderer.render()["instance_attribute_maps"][0]
            parts = episode.manifest()[0]["parts"].values()
            assert {(p["name"], p["pass_index"]) for p in parts} >= {
                (item["name"], item["idx"]) for item in seen if item["idx"] > 1
            } != set()
        assert {part.pass_index for part in pp.spawn("ship").objects} == {0}
    """)


DROP = """
def scene_of(seed, **settings):
    with pp.episode(seed) as episode:
        pool = pp.get_pool("prop", path, **settings)
        for x in (-4, 0, 4):
            prop = pool.spawn((x, 1, 3), (3 * episode.random.random(), 1, 0), scale=0.5)
            body = prop.parts.get("Convex Body") or next(o for o in prop.objects if o.data)
            mesh = bproc.types.MeshObject(body)
            mesh.clear_parent()
            if not mesh.has_rigidbody_enabled():
                mesh.enable_rigidbody(active=True)
        bproc.object.simulate_physics_and_fix_final_poses(3, 8, check_object_interval=1)
        labels = episode.manifest()
    assert all(abs(label["bounding_box"][0][2]) < 0.05 for label in labels), labels
    return labels
"""


@pytest.mark.parametrize(
    ("model", "settings", "created"),
    # An instance that was given a rigid body is replaced.
    [("ship.glb", "size=2, physics=True", 3), ("monkey.obj", "copy_data=True", 9)],
)
def test_physics_repeats_with_reused_props_and_after_clean_up(check, model, settings, created):
    code = f"""
add_stage()
first = scene_of(0, {settings})
assert scene_of(1, {settings}) != first
assert scene_of(0, {settings}) == first
assert (pp.get_pool("prop").stats.created, pp.audit()) == ({created}, [])
spawns, levels = [], []
pp.get_pool("prop").on_spawn(spawns.append)
for _round in range(3):
    bproc.clean_up()
    add_stage()
    assert scene_of(0) == first
    levels.append(census())
assert (len(spawns), levels[1], pp.audit()) == (9, levels[2], [])
"""
    check(DROP + code, model)


def test_budget_holds_across_blenderprocs_undo_and_clean_up(check):
    code = """
pp.set_budget(files=0)
for seed in range(3):
    add_stage()
    scene_of(seed, size=2, physics=True)
    assert [mesh.name for mesh in bpy.data.meshes] == ["Cube"], bpy.data.meshes[:]
    bproc.clean_up()
"""
    check(DROP + code)
