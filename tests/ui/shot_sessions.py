"""The shots of the walk-through. The sets are modelled by script, and the rest is buttons."""

import sys
from functools import partial
from pathlib import Path

import bpy
from bl_ext.user_default import prefab_pool as pp
from bl_ext.user_default.prefab_pool.ui import emitter_status

HERE = Path(__file__).resolve().parent
# The examples import the add-on under the name that pip gives it.
sys.modules["prefab_pool"] = pp
sys.path += [str(HERE), str(HERE.parent.parent / "examples")]

import herd  # noqa: E402
import stage  # noqa: E402
import turret  # noqa: E402
from form import Form  # noqa: E402


def _pick(obj):
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj


def _open(user, *parts):
    user.open_panels(*(f"emitter_{part}" for part in parts))
    view = user.area().spaces.active.region_3d
    view.view_perspective, view.view_camera_zoom = "CAMERA", 6
    view.view_camera_offset = (0.08, 0)
    yield from user.open_sidebar()


def _add_emitter(user, key):
    yield from user.hover()
    yield from user.press("A", shift=True)
    yield from user.type(f"Pool Emitter {key}")
    yield from user.press("RET")
    assert bpy.context.object.name == f"{key} Emitter"


def _shown(name):
    graph = bpy.context.evaluated_depsgraph_get()
    found = (item for item in graph.object_instances if item.object.name.startswith(f"{name}."))
    return [item.matrix_world.translation.copy() for item in found]


def _save(user):
    bpy.ops.wm.save_as_mainfile(filepath=str(user.folder / "shot.blend"), copy=True)


def turret_shot(user):
    dome = turret.make_set()
    yield 0.5
    with user.at():
        blast = partial(stage.make_blast, turret.BLAST_FRAMES)
        makers = turret.make_rocket, blast, turret.make_casing, turret.make_number
        prefabs = [make() for make in makers]
    yield from _open(user, "motion", "collision", "events")
    for prefab in prefabs:
        _pick(prefab)
        yield from user.hover()
        yield from user.search("New Pool from Selection")
        stage.shelve(prefab)

    yield from _add_emitter(user, "Casing")
    ejector, form = bpy.context.object, Form(user)
    ejector.parent, ejector.location = dome, (-0.5, -0.6, 0)
    yield from form.fill(ejector.prefab_pool_emitter, life=90, speed=3.5, axis="NEG_Y", spin=900)
    yield from form.fill(ejector.prefab_pool_emitter, tumble=True, collision="BOUNCE", radius=0.1)

    yield from _add_emitter(user, "Rocket")
    muzzle, form = bpy.context.object, Form(user)
    muzzle.parent, muzzle.location = dome, (0, 0, 1.7)
    rockets = muzzle.prefab_pool_emitter
    yield from form.fill(rockets, life=60, speed=12.5, spread=4, align=True, collision="DIE")
    yield from form.click("add_event(")
    yield from form.fill(rockets.events[0], pool="Blast", life=10)
    yield from form.click("add_event(")
    numbers = rockets.events[1]
    yield from form.fill(numbers, pool="Number", life=20, speed=3, text="NUMBER", upright=True)
    yield from user.picture("events")
    yield from form.click("bake_all(")
    bpy.context.scene.frame_set(120)
    yield from user.picture("turret")
    assert {round(place.x, 2) for place in _shown("Blast")} == {5.8}
    assert round(min(place.z for place in _shown("Casing")), 2) == 0.1
    assert _shown("Rocket")
    assert len(_shown("Number")) > 1
    _save(user)

    bpy.data.objects["Wall"].location.x = 3
    yield from user.until(lambda: "changed since" in (emitter_status.of(muzzle).problem or ""))
    yield 1
    yield from user.picture("outdated")
    yield from user.undo()
    assert pp.all_takes() == []


def herd_shot(user):
    hills, path = herd.landscape()
    yield 0.5
    with user.at():
        pp.get_pool("Walker", pp.sample_prefab())
    yield from _open(user, "motion", "animation")
    yield from _add_emitter(user, "Walker")
    walkers, form = bpy.context.object.prefab_pool_emitter, Form(user)
    # Other sessions fill in these fields.
    walkers.mode, walkers.count, walkers.life, walkers.output = "BURST", 30, 120, "CROWD"
    walkers.emit_from, walkers.speed_random = "PATH", 0.5
    yield 0.5
    yield from form.fill(walkers, path=path.name, speed=3, path_width=8)
    yield from form.fill(walkers, spacing=1, at_end="STOP", ground=hills.name)
    yield from user.picture("settings")
    yield from form.fill(walkers, gaits=True)
    yield from form.click("bake(")
    bpy.context.scene.frame_set(120)
    yield from user.picture("herd")
    places = _shown("Walker Body")
    assert len(places) == 30
    assert max(abs(place.z - herd.height(*place.xy)) for place in places) < 0.05
