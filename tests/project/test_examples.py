import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import bpy
import pytest
from helpers import ROOT, counts, make_ship, pixels, run, visible

import prefab_pool as pp

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples"


def dataset(folder, *more):
    small = "--count", "6", "--size", "32", "--samples", "2"
    return [sys.executable, EXAMPLES / "dataset.py", folder, *small, *more]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    assert "6/6" in run(*dataset(folder)).stderr
    return folder


def test_demo(tmp_path):
    output = run(sys.executable, EXAMPLES / "demo.py", tmp_path).stdout
    assert "35 live, 5 idle, 40 created, 130 reused" in output
    assert (pixels(tmp_path / "demo.png")[..., :3].std(axis=(0, 1)) > 10).all()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "demo.blend"))
    assert counts(pp.get_pool("rocket")) == (35, 5)


def test_crowd(prefabs, tmp_path):
    small = "--count", "400", "--percent", "5"
    output = run(sys.executable, EXAMPLES / "crowd.py", prefabs / "walker.glb", tmp_path, *small)
    assert "400 foxes on 16 models" in output.stdout
    assert pixels(tmp_path / "crowd.png")[..., :3].std() > 5


def test_herd(tmp_path):
    run(sys.executable, EXAMPLES / "herd.py", "-o", tmp_path, "--count", "12", "--percent", "20")
    red, green, _blue = pixels(tmp_path / "herd.png")[..., :3].T.astype(int)
    assert (red - green > 40).sum() > 12
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "herd.blend"))
    bpy.context.scene.frame_set(bpy.context.scene.frame_end)
    assert [label["clip"] for label in pp.Take("Herd").manifest()] == ["Idle"] * 12


def test_replay(tmp_path):
    small = "--window", "2.5", "3.5", "--percent", "20"
    run(sys.executable, EXAMPLES / "replay.py", "--output", tmp_path, *small)
    frames = list(map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines()))
    assert [row["frame"] for row in frames] == list(range(1, 26))
    people = frames[12]["people"]
    assert [person["id"] for person in people] == list(range(1, 17))
    assert {person["clip"] for person in people} == {"Idle", "Walk", "Run"}
    picture = pixels(tmp_path / "replay.png").astype(int)
    is_shirt = picture[..., 0] - picture[..., 2] > 60
    assert is_shirt.mean() > 0.005
    for person in people:
        left, top, right, bottom = map(int, person["box_2d"])
        is_shirt[top : bottom + 1, left : right + 1] = False
    assert not is_shirt.any()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "replay.blend"))
    assert (pp.Take("people").lives, pp.audit()) == (16, [])


def test_turret(tmp_path):
    run(sys.executable, EXAMPLES / "turret.py", tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "turret.blend"))
    assert [(take.name, take.lives) for take in pp.all_takes()] == [
        ("Ejector", 50),
        ("Muzzle", 150),
    ]
    places = {key: [] for key in ("Rocket", "Blast", "Casing", "Number")}
    for obj in visible():
        places.get(obj.name.split(".")[0], []).append(obj.matrix_world.translation)
    assert all(places.values())
    assert max(place.x for place in places["Rocket"]) < 5.8
    assert {round(place.x, 3) for place in places["Blast"]} == {5.8}
    assert min(place.z for place in places["Casing"]) == pytest.approx(0.1, abs=1e-3)


def test_dataset_has_a_picture_and_labels_for_each_seed(rendered):
    assert len(set(contents(rendered).values())) == 13
    assert pixels(rendered / "000005.png").shape[:2] == (32, 32)
    labels = json.loads((rendered / "000005.json").read_text())["objects"]
    assert len(labels) >= 10
    assert all(-0.1 < label["bounding_box"][0][2] < 0.1 for label in labels[:3])


def test_interrupted_dataset_resumes_to_the_same_files(rendered, tmp_path):
    with subprocess.Popen(dataset(tmp_path), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "000001.json").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
    first = (tmp_path / "000000.png").stat().st_mtime_ns
    run(*dataset(tmp_path))
    assert contents(tmp_path) == contents(rendered)
    assert (tmp_path / "000000.png").stat().st_mtime_ns == first
    assert "other settings" in run(*dataset(tmp_path, "--size", "16"), check=False).stderr


def test_dataset_from_a_folder_of_files(tmp_path):
    props = tmp_path / "props"
    props.mkdir()
    command = dataset(tmp_path / "scenes", "--props", props)
    assert "has no models" in run(*command, check=False).stderr
    (props / "ship.glb").write_text("not a model")
    failed = run(*command, check=False)
    assert (failed.returncode, "cannot be read" in failed.stderr) == (1, True)
    make_ship()
    bpy.ops.export_scene.gltf(filepath=str(props / "ship.glb"))
    run(*command)
    for label in json.loads((tmp_path / "scenes" / "000003.json").read_text())["objects"]:
        assert label["key"] == "ship.glb"
        assert label["bounding_box"][0][2] == pytest.approx(0, abs=1e-5)


@pytest.fixture
def on_cluster():
    """Runs a command with the address of two workers appended."""
    only_loopback = (
        "unshare",
        "--net",
        "--map-root-user",
        "sh",
        "-ec",
        'ip link set lo up; "$@"',
        "-",
    )
    if not shutil.which("unshare") or run(*only_loopback, "true", check=False).returncode:
        pytest.skip("this needs network namespaces: Linux, unshare and iproute2")
    return partial(run, *only_loopback, sys.executable, ROOT / "tests" / "cluster.py")


def test_two_dask_workers_give_the_same_files(on_cluster, rendered, tmp_path):
    output = on_cluster(*dataset(tmp_path, "--scheduler")).stdout
    assert "2 workers rendered" in output
    assert contents(tmp_path) == contents(rendered)


@pytest.fixture
def own_copy(tmp_path):
    """A folder with the example, whose scene script a test may replace."""
    for name in ("dataset.py", "stage.py"):
        shutil.copy(EXAMPLES / name, tmp_path)
    return tmp_path


def test_dask_workers_take_up_an_edited_scene_script(on_cluster, own_copy):
    twice = f"""for word in old new; do
        echo "def render(seed, **_): return b'', b'$word'" > dataset_scene.py
        "{sys.executable}" dataset.py $word --count 6 --scheduler "$0"
    done"""
    on_cluster("sh", "-ec", twice, cwd=own_copy)
    for word in ("old", "new"):
        assert [path.read_text() for path in (own_copy / word).glob("0*.json")] == [word] * 6


def test_only_the_seed_that_kills_a_worker_is_named_and_left_out(on_cluster, own_copy):
    scene = "import os\ndef render(seed, **_): return os._exit(1) if seed == 2 else (b'', b'')"
    (own_copy / "dataset_scene.py").write_text(scene)
    command = sys.executable, "dataset.py", "out", "--count", 6, "--scheduler"
    result = on_cluster(*command, cwd=own_copy, check=False)
    assert result.returncode == 1
    assert "Error: Seed 2 kills its worker. The rest are done." in result.stderr
    assert sorted(int(path.stem) for path in (own_copy / "out").glob("0*.json")) == [0, 1, 3, 4, 5]
