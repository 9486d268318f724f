"""Scenes from a library of models that is ten times as large as the budget."""

import sys
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np
from measure import Figures, data_blocks, megabytes, new_file

import prefab_pool as pp

FILES, BUDGET, PROPS = 500, 50, 10
WARM_UP, SCENES = 100, 2000
TEXTURE = 256


def write_library(folder: Path, count: int) -> list[Path]:
    """Spheres with a texture of their own each, in turn as glTF, OBJ and .blend."""
    new_file()
    bpy.ops.mesh.primitive_uv_sphere_add()
    sphere, material = bpy.context.object, bpy.data.materials.new("Paint")
    sphere.data.materials.append(material)
    if material.node_tree is None:
        material.use_nodes = True
    nodes = material.node_tree.nodes
    texture = nodes.new("ShaderNodeTexImage")
    material.node_tree.links.new(texture.outputs[0], nodes["Principled BSDF"].inputs["Base Color"])
    paths = [folder / f"{n}.{('glb', 'obj', 'blend')[n % 3]}" for n in range(count)]
    for number, path in enumerate(paths):
        image = bpy.data.images.new("Texture", TEXTURE, TEXTURE)
        image.pixels.foreach_set(np.random.default_rng(number).random(4 * TEXTURE**2, np.float32))
        image.filepath_raw, image.file_format = str(path.with_suffix(".png")), "PNG"
        image.save()
        texture.image = image
        if path.suffix == ".glb":
            bpy.ops.export_scene.gltf(filepath=str(path))
        elif path.suffix == ".obj":
            bpy.ops.wm.obj_export(filepath=str(path))
        else:
            bpy.data.libraries.write(str(path), {sphere})
        bpy.data.images.remove(image)
    return paths


def _set_up() -> None:
    new_file()
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.location = (0, 0, 40)
    scene.collection.objects.link(scene.camera)
    scene.render.engine = "CYCLES"
    scene.render.resolution_x = scene.render.resolution_y = 32
    scene.cycles.samples, scene.cycles.use_denoising = 1, False


def _render(seed: int, paths: list[Path]) -> None:
    with pp.episode(seed) as episode:
        for number, path in enumerate(episode.random.sample(paths, PROPS)):
            prop = pp.spawn(path.name, path, location=(2.5 * number - 11, 0, 0))
            (mesh,) = (obj.data for obj in prop.objects if obj.type == "MESH")
            nodes = mesh.materials[0].node_tree.nodes
            # Reading the size makes Blender decode the image, and keep it.
            assert [n.image.size[0] for n in nodes if n.type == "TEX_IMAGE"] == [TEXTURE]
        bpy.ops.render.render()


def level_memory() -> Figures:
    """2,000 rendered scenes of 10 from 500 textured files, with a budget of 50, after 100 more."""
    with tempfile.TemporaryDirectory() as folder:
        paths = write_library(Path(folder), FILES)
        _set_up()
        pp.set_budget(files=BUDGET)
        memory, images, start = [], [], time.process_time()
        for seed in range(WARM_UP + SCENES):
            _render(seed, paths)
            memory.append(megabytes())
            images.append(sum(image.type == "IMAGE" for image in bpy.data.images))
            if seed % 100 == 99:
                print(f"{seed + 1} scenes: {memory[-1]:.0f} MB", file=sys.stderr)
        level = memory[WARM_UP - 1]
        yield "a scene, ms", (time.process_time() - start) * 1000 / len(memory)
        yield "memory after warm-up, MB", level
        yield "memory, growth at the end in %", (memory[-1] / level - 1) * 100
        yield "memory, growth at its highest in %", (max(memory[WARM_UP:]) / level - 1) * 100
        yield "images, most between scenes", max(images)
        yield "data-blocks at the end", data_blocks()
        pp.set_budget()
        for seed in range(300):
            _render(seed, paths)
        yield "memory after 300 more without a budget, growth in %", (megabytes() / level - 1) * 100
