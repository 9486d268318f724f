"""The project's tasks. `nox --list` shows them."""

import sys
from pathlib import Path
from typing import Any

import nox

nox.options.sessions = ["lint", "tests"]
nox.options.reuse_existing_virtualenvs = True
nox.options.error_on_missing_interpreters = True

# The Python that each release of the bpy module is built for.
PYTHONS = {"4.2": "3.11", "4.5": "3.11", "5.2": "3.13"}
# A worker that has run out takes tests from the other, as a few take most of the time.
PARALLEL = "--numprocesses=auto", "--dist=worksteal"


def on_blender(*versions: str) -> Any:
    cases = [nox.param(PYTHONS[version], version, id=version) for version in versions]
    return nox.parametrize("python,version", cases)


def install(session: nox.Session, *more: str) -> None:
    session.install("--editable", ".[bpy,test]", *more)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the suite on the newest bpy for this Python, and in BLENDER if that is set."""
    install(session)
    session.run("pytest", *PARALLEL, *session.posargs)


@nox.session
@on_blender(*PYTHONS)
def versions(session: nox.Session, version: str) -> None:
    """Run the suite on one release of bpy, without the slow tests."""
    install(session, f"bpy=={version}.*")
    session.run("pytest", *PARALLEL, "-m", "not executable and not slow", *session.posargs)


@nox.session
def executable(session: nox.Session) -> None:
    """Run only the tests that need the Blender executable that BLENDER names."""
    install(session)
    session.run("pytest", "-m", "executable", *session.posargs)


@nox.session(python=PYTHONS["4.2"])
def blenderproc(session: nox.Session) -> None:
    """Run the tests against BlenderProc, on bpy 4.2."""
    session.install("--editable", ".[blenderproc]", "pytest", "pytest-xdist")
    session.run("pytest", *PARALLEL, "tests/dataset/test_blenderproc.py", *session.posargs)


@nox.session(python=PYTHONS["4.2"])
def blenderproc_benchmark(session: nox.Session) -> None:
    """Measure building a scene beside BlenderProc's own calls."""
    session.install("--editable", ".[blenderproc]")
    command = "python", "tools/blenderproc_on_bpy.py", "benchmarks/blenderproc_scenes.py"
    session.run(*command, silent=True, stderr=sys.stderr)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code, and strict mypy on the add-on."""
    session.install("ruff==0.17.8", "mypy==2.5.0", "fake-bpy-module-4.2==20260730", "numpy")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    # mypy needs the package under its own name, which the checkout's folder may not have.
    link = Path("build/typing/prefab_pool")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(Path.cwd(), target_is_directory=True)
    session.run("mypy", "--package", "prefab_pool")


@nox.session
def build(session: nox.Session) -> None:
    """Build and validate the extension zip in dist/."""
    session.install("bpy")
    session.run("python", "tools/build_extension.py")


@nox.session
@on_blender("4.5", "5.2")
def benchmarks(session: nox.Session, version: str) -> None:
    """Measure the figures of docs/performance.md."""
    install(session, f"bpy=={version}.*")
    # The report goes to standard error, and what Blender prints is dropped.
    command = "python", "benchmarks/run.py", *session.posargs
    session.run(*command, silent=True, stderr=sys.stderr)


@nox.session
def pictures(session: nox.Session) -> None:
    """Make the pictures of the manual again. The screenshot needs BLENDER and Xvfb."""
    install(session, "matplotlib")
    session.run("python", "tools/make_pictures.py", *session.posargs)
