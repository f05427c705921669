"""Sends Python to the scratch tree where an editable install names the checkout, and hooks unittest."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

CHECKOUT = os.environ.get("REDRESS_CHECKOUT", "")
SCRATCH = os.environ.get("REDRESS_SCRATCH", "")
LAUNCHERS = ("poetry", "pipenv", "pdm", "hatch", "tox")


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def redirected(path: str) -> str:
    real = os.path.realpath(path)
    is_installed = "site-packages" in real or is_inside(real, os.path.realpath(sys.base_prefix) + "/lib")
    if not os.path.isabs(path) or is_installed or not is_inside(real, CHECKOUT) or is_inside(real, SCRATCH):
        return path
    return SCRATCH + real[len(CHECKOUT) :]


class RedirectingFinder:
    """Stands in for the import hook of an editable install."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.origin or redirected(spec.origin) == spec.origin:
            return spec
        origin = redirected(spec.origin)
        return importlib.util.spec_from_file_location(name, origin) if os.path.exists(origin) else None


def run_hidden_sitecustomize() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    elsewhere = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec is not None and spec.loader is not None:
        # Listed, so that the warm server sees whose code it is.
        module = sys.modules["redress_hidden_sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def hook_unittest() -> None:
    """The option is taken out last, so that a runner which is not hooked refuses it and runs nothing."""
    option = next((word for word in sys.argv if word.startswith("--redress=")), None)
    if option is not None and os.path.basename(sys.argv[0]) not in LAUNCHERS:
        import redress_unittest

        redress_unittest.install(option)
        sys.argv.remove(option)


if CHECKOUT and SCRATCH:
    sys.path[:] = [redirected(folder) for folder in sys.path]
    sys.meta_path[:] = [
        RedirectingFinder(finder) if "editable" in getattr(finder, "__module__", "") else finder
        for finder in sys.meta_path
    ]
if "REDRESS_IS_HOOKED" in os.environ:
    import redress_surroundings  # noqa: F401
run_hidden_sitecustomize()
hook_unittest()
