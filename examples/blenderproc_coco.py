# Drop props from a folder of models, and let BlenderProc write COCO annotations of them:
#
#     blenderproc run examples/blenderproc_coco.py models/ output/coco
#
# BlenderProc wants its import first, before even a docstring.
import blenderproc as bproc  # isort: skip

import argparse
import json
import math
from pathlib import Path

import prefab_pool as pp

MODELS = ".blend .glb .gltf .fbx .obj .usd .usda .usdc .usdz .abc .ply .stl".split()
PROPS = 5
# BlenderProc numbers what is in the scene when segmentation is switched on: the floor is 1.
FIRST_INDEX = 2


def set_up(pixels: int) -> None:
    bproc.init()
    floor = bproc.object.create_primitive("CUBE", scale=(5, 5, 0.5), location=(0, 0, -0.5))
    floor.enable_rigidbody(active=False, collision_shape="BOX")
    bproc.types.Light("SUN").set_energy(3)
    bproc.camera.set_resolution(pixels, pixels)
    bproc.camera.add_camera_pose(bproc.math.build_transformation_mat((0, -1.5, 2), (0.64, 0, 0)))
    bproc.renderer.set_max_amount_of_samples(16)
    bproc.renderer.enable_segmentation_output(
        map_by=["category_id", "instance"], default_values={"category_id": 0}
    )


def fill(episode: pp.Episode, files: list[Path]) -> None:
    pick = episode.random
    for number in range(PROPS):
        category, path = pick.choice(list(enumerate(files, start=1)))
        prop = pp.get_pool(path.name, path, size=0.2, physics=True).spawn(
            location=(0.3 * number - 0.6, pick.uniform(-0.3, 0.3), 0.5),
            rotation=[pick.uniform(0, math.tau) for _ in "xyz"],
            pass_index=FIRST_INDEX + number,
            data={"category_id": category},
        )
        for part in prop.objects:
            part["category_id"] = category
        # BlenderProc writes a body's final pose as if it had no parent.
        bproc.types.MeshObject(prop.parts["Convex Body"]).clear_parent()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("props", type=Path, help="a folder of models")
    parser.add_argument("folder", type=Path, help="where the pictures and annotations go")
    parser.add_argument("--count", type=int, default=10, help="scenes (default: 10)")
    parser.add_argument("--size", type=int, default=256, help="pixels a side (default: 256)")
    args = parser.parse_args()
    files = sorted(p for p in args.props.resolve().glob("*") if p.suffix.lower() in MODELS)
    if not files:
        parser.error(f"{args.props} has no models. Give a folder with: {' '.join(MODELS)}")
    set_up(args.size)
    pp.set_budget(files=50)
    for seed in range(args.count):
        with pp.episode(seed) as episode:
            fill(episode, files)
            bproc.object.simulate_physics_and_fix_final_poses(2, 10, check_object_interval=1)
            passes = bproc.renderer.render()
            bproc.writer.write_coco_annotations(
                str(args.folder),
                passes["instance_segmaps"],
                passes["instance_attribute_maps"],
                passes["colors"],
            )
            (args.folder / f"{seed:06}.json").write_text(json.dumps(episode.manifest()))


if __name__ == "__main__":
    main()
