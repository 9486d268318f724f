"""What each of Blender's handlers does, and in which order."""

import bpy
from helpers import counts, reopen, select, visible

import prefab_pool as pp


def test_frame_change_commits_the_batch_and_ends_delays_before_the_users_handler(ship):
    seen = []

    def users_handler(scene, *_args):
        seen.append((counts(pool), len(scene.objects), delayed.alive))

    bpy.app.handlers.frame_change_pre.append(users_handler)
    pool = pp.get_pool("ship", ship)
    delayed, other = pool.spawn(frames=2), pool.spawn()
    with pp.batch():
        other.recycle()
        bpy.context.scene.frame_set(3)
        bpy.app.handlers.frame_change_pre.remove(users_handler)
    # The recycled one has left the scene, and the delayed one is only hidden.
    assert seen == [((0, 2), 6, False)]


def test_saving_commits_the_batch_stores_delays_and_drops_deleted_parts(ship, tmp_path):
    pool = pp.get_pool("ship", ship)
    delayed, other = pool.spawn(lifetime=3), pool.spawn()
    select(delayed.parts["Tip"])
    bpy.ops.object.delete()
    pp.tick(2)
    with pp.batch():
        other.recycle()
        reopen(tmp_path)
    assert (len(bpy.data.objects), len(visible())) == (8, 5)
    pp.tick(1)
    assert counts(pool)[0] == 0
