"""Measure Prefab Pool against scripts without a pool. docs/performance.md has the method."""

import argparse
import json
import sys
from pathlib import Path

import bake
import bake_growth
import bpy
import crowds
import directing
import emitters
import growth
import library
import numpy as np
import scenes
import steps
import takes
import walkers

ROOT = Path(__file__).resolve().parent.parent
SECTIONS = {
    "steps": steps.replacing,
    "changing": steps.changing_population,
    "shooter": steps.shooting,
    "operators": steps.operators,
    "render": steps.rendering,
    "rigs": steps.rigs,
    "thousand": crowds.a_thousand,
    "crowds": crowds.many_crowds,
    "crowd": crowds.against_bare_nodes,
    "million": crowds.a_million,
    "herd": crowds.running_foxes,
    "linear": growth.ten_times_the_work,
    "idle": growth.idle_instances,
    "large": growth.ten_times_the_size,
    "level": growth.level_memory,
    "scenes": scenes.building,
    "episodes": scenes.level_memory,
    "library": library.level_memory,
    "bake": bake.against_one_object_per_life,
    "bakes": bake_growth.ten_times_the_lives,
    "limits": bake_growth.at_the_limits,
    "volley": takes.crowd_against_objects,
    "table": takes.a_million_rows,
    "particles": takes.against_particles,
    "feet": walkers.planted_feet,
    "walking": walkers.a_herd,
    "stampede": walkers.ten_times_the_herd,
    "bouncing": emitters.against_particles,
    "archers": directing.volley,
    "scatter": directing.against_poisson_disk,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(SECTIONS)}")
    chosen = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    version = "{}.{}".format(*bpy.app.version)
    path = ROOT / "output" / f"benchmark-{version}.json"
    path.parent.mkdir(exist_ok=True)
    results = json.loads(path.read_text()) if path.exists() else {}
    for name in chosen:
        # The median over the rounds, the lowest and the highest.
        figures = SECTIONS[name]()
        results[name] = {k: np.percentile(v, (50, 0, 100)).tolist() for k, v in figures}
        path.write_text(json.dumps(results, indent=1))
        # Standard output is full of what Blender prints.
        print(f"\n{SECTIONS[name].__doc__} Blender {version}.", file=sys.stderr)
        for label, (value, low, high) in results[name].items():
            spread = f"  ({low:,.2f} to {high:,.2f})" * (low != high)
            print(f"  {label:<58}{value:>10,.2f}{spread}", file=sys.stderr)


if __name__ == "__main__":
    main()
