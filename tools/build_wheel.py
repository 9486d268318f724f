"""The checkout's root is the package, and setuptools would take every module in it."""

from setuptools.command.build_py import build_py


class BuildWithoutTasks(build_py):
    def find_package_modules(self, package: str, folder: str) -> list[tuple[str, str, str]]:
        return [m for m in super().find_package_modules(package, folder) if m[1] != "noxfile"]

    def get_source_files(self) -> list[str]:
        return [*super().get_source_files(), "tools/build_wheel.py"]
