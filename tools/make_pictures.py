"""Make the pictures of the manual: screenshots, rendered shots and the chart."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from build_extension import ROOT, build
from PIL import Image

sys.path += [str(ROOT / "examples"), str(ROOT / "tests")]

SHOTS = ROOT / "tests" / "ui" / "shot_sessions.py"
IMAGES = ROOT / "docs" / "images"
# The label of each bar, and the section and method of the benchmark that it shows.
BARS = {
    "bpy.ops duplicate and delete (100 live)": ("operators", "operators"),
    "copy(), and remove() each": ("steps", "remove each"),
    "Pool that is not warm, plain calls": ("steps", "plain calls"),
    "Pool, warm, plain calls, changing count": ("changing", "warm, plain calls in any order"),
    "Pool, warm, in a batch, changing count": ("changing", "warm, in a batch"),
    "Pool, in a batch, taking turns": ("steps", "batch, taking turns"),
    "Pool, in a batch": ("steps", "batch"),
    "Collection-instance empties": ("steps", "empties"),
    "Only moving the roots of real objects": ("steps", "limit"),
    "Pool, as a crowd": ("steps", "crowd"),
    "Bare Geometry Nodes": ("steps", "bare nodes"),
}
COLORS = {"4.5": "#8fb4d9", "5.2": "#1f5f9e"}


def _play(script: Path, name: str, folder: Path) -> None:
    from executable import Blender

    if "BLENDER" not in os.environ:
        sys.exit("The screenshot needs a Blender executable. Set BLENDER to one.")
    # Importing bpy sets this, and the executable must use its own.
    os.unsetenv("OCIO")
    blender = Blender(os.environ["BLENDER"], folder)
    blender.install(build(folder))
    blender.play(script, name, folder)


def panel(folder: Path) -> None:
    _play(ROOT / "tools" / "panel_scene.py", "rockets", folder)
    with Image.open(folder / "panel.png") as screen:
        screen.crop(json.loads((folder / "crop.json").read_text())).save(IMAGES / "panel.png")


def flights(folder: Path) -> None:
    _play(SHOTS, "turret_shot", folder)
    with Image.open(folder / "events.png") as screen:
        screen.crop((100, 270, 1030, 900)).save(IMAGES / "flights.png", optimize=True)


def walkers(folder: Path) -> None:
    import bpy
    import herd
    import stage

    import prefab_pool

    prefab_pool.register()
    herd.build(Path(os.environ["SAMPLES"], "Fox.glb"))
    scene = bpy.context.scene
    scene.render.resolution_percentage, scene.cycles.samples = 65, 4
    # Two suns in place of the sky give no noise, which would make the file several times as large.
    scene.world, scene.cycles.max_bounces, scene.cycles.use_light_tree = None, 0, False
    fill = stage.add("Fill", bpy.data.lights.new("Fill", "SUN"))
    fill.rotation_euler, fill.data.energy = scene.camera.rotation_euler, 1.6
    bpy.data.objects["Sun"].data.energy = 3.2
    _animation(folder, range(1, herd.FRAMES - 24, 2), "walkers.gif", colors=40)


def street(folder: Path) -> None:
    import bpy
    import stage

    _play(SHOTS.with_name("street_session.py"), "street_shot", folder)
    both = Image.new("RGB", (1000, 360))
    for column, name in enumerate(("before", "after")):
        bpy.ops.wm.open_mainfile(filepath=str(folder / f"{name}.blend"))
        bpy.context.scene.cycles.use_denoising = True
        stage.render(folder / f"{name}.png")
        both.paste(Image.open(folder / f"{name}.png"), (504 * column, 0))
    both.save(IMAGES / "street.jpg", quality=88)


def _crowd_shot(folder: Path, name: str, frame: int) -> None:
    import bpy
    import stage

    _play(SHOTS.with_name("crowd_sessions.py"), name, folder)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "shot.blend"))
    bpy.context.scene.cycles.use_denoising = True
    bpy.context.scene.frame_set(frame)
    stage.render(folder / "shot.png")
    Image.open(folder / "shot.png").convert("RGB").save(IMAGES / f"{name}.jpg", quality=88)


def grandstand(folder: Path) -> None:
    _crowd_shot(folder, "grandstand", 20)


def volley(folder: Path) -> None:
    _crowd_shot(folder, "volley", 27)


def herd(folder: Path) -> None:
    import stage
    from crowd import build

    build(Path(os.environ["SAMPLES"], "Fox.glb"))
    stage.render(folder / "herd.png")
    Image.open(folder / "herd.png").convert("RGB").save(IMAGES / "herd.jpg", quality=88)


def turret(folder: Path) -> None:
    import bpy
    from turret import build

    import prefab_pool

    prefab_pool.register()
    build()
    # Noise would make the file several times as large.
    bpy.context.scene.cycles.use_denoising = True
    # One sweep of the barrel there and back, so that it loops.
    _animation(folder, range(101, 151, 2), "turret.gif")


def _animation(folder: Path, frames: range, name: str, colors: int = 128) -> None:
    import bpy
    import stage

    pictures = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        stage.render(folder / f"{frame}.png")
        pictures.append(Image.open(folder / f"{frame}.png").convert("RGB"))
    palette = pictures[0].quantize(colors, Image.Quantize.FASTOCTREE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    first.save(IMAGES / name, save_all=True, append_images=rest, duration=80, loop=0)


def chart(_folder: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes = figure.subplots()
    for offset, (version, color) in zip((-0.2, 0.2), COLORS.items(), strict=True):
        path = ROOT / "output" / f"benchmark-{version}.json"
        if not path.exists():
            sys.exit(f"The chart needs {path}. Run the benchmarks first.")
        results = json.loads(path.read_text())
        found = [results[part][f"{way}, times as fast as baseline"] for part, way in BARS.values()]
        ratios, lows, highs = np.transpose(found)
        places = [row + offset for row in range(len(BARS))]
        spread = [ratios - lows, highs - ratios]
        # A logarithmic axis has no zero, so bars start at the baseline and slower ones point left.
        name = f"Blender {version}"
        axes.barh(places, ratios - 1, 0.4, left=1, xerr=spread, color=color, label=name)
        for place, (ratio, low, high) in zip(places, found, strict=True):
            end, gap, side = (low, -4, "right") if ratio < 1 else (high, 4, "left")
            text = f"{ratio:,.{(ratio < 1) + (ratio < 100)}f}"
            style = {"textcoords": "offset points", "ha": side, "va": "center"}
            axes.annotate(text, (end, place), (gap, 0), **style)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.margins(x=0.12, y=0.02)
    axes.set_yticks(range(len(BARS)), list(BARS))
    for label in axes.get_yticklabels():
        if label.get_text().startswith("Pool"):
            label.set_fontweight("bold")
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast as copy() with batch_remove, and the range over rounds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(IMAGES / "speed.png", dpi=100)


def main() -> None:
    makers = {
        make.__name__: make
        for make in (panel, flights, walkers, street, grandstand, volley, herd, turret, chart)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", help="default: all")
    chosen = parser.parse_args().pictures or list(makers)
    if unknown := set(chosen) - set(makers):
        parser.error(f"there is no picture {', '.join(unknown)}")
    IMAGES.mkdir(exist_ok=True)
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            makers[name](Path(folder))


if __name__ == "__main__":
    main()
