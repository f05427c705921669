"""Installs what a commit's tests need, and gives the variables that select it."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import manifests
from repository import Repository

INSTALLING = threading.Lock()


def install_python(folder: Path, packages: list[str], project: str) -> None:
    python = str(folder / "bin/python")
    if shutil.which("uv"):
        call(["uv", "venv", "--python", sys.executable, str(folder)], folder)
        call(["uv", "pip", "install", "--python", python, *packages], folder)
    else:
        call([sys.executable, "-m", "venv", str(folder)], folder)
        call([python, "-m", "pip", "install", *packages], folder)
    # The project is imported from its tree and never installed, but many look up their own version.
    metadata = next(folder.glob("lib/*/site-packages")) / f"{project.replace('-', '_')}-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project}\nVersion: 0.0.0\n")


def install_node(folder: Path, packages: dict[str, str]) -> None:
    (folder / "package.json").write_text(json.dumps({"dependencies": packages}))
    options = ["--ignore-scripts", "--legacy-peer-deps", "--prefer-offline", "--no-audit", "--no-fund"]
    call(["npm", "install", *options], folder)
    (folder / "node_modules").mkdir(exist_ok=True)


def call(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} in {folder}: {done.stderr[-500:]}")


def install(repository: Repository, name: str, commit: str, runner: str, envs: Path) -> Path:
    folder = envs / name.replace("/", "+") / f"{runner}-{commit[:12]}"
    with INSTALLING:
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            if runner == "pytest":
                install_python(folder, manifests.python_packages(repository, commit), name.split("/")[1])
            else:
                install_node(folder, manifests.node_packages(repository, commit))
            (folder / "installed").touch()
    return folder


def prepare(repository: Repository, name: str, commit: str, runner: str, envs: Path) -> dict[str, str]:
    """Makes the work tree ready for its tests, and returns the variables to run them with."""
    # With bytecode turned off, compiling pytest again would be most of every run.
    variables = os.environ | {"TZ": "UTC", "PYTHONDONTWRITEBYTECODE": ""}
    if runner == "go":
        return variables | {"GOPROXY": "off"}
    if runner == "cargo":
        call(["cargo", "fetch"], repository.root)
        # Old code that denies warnings would not build with a newer compiler.
        return variables | {"RUSTFLAGS": "--cap-lints=allow"}
    folder = install(repository, name, commit, runner, envs)
    if runner == "pytest":
        # A relative path, so that a copy of the tree imports its own code.
        source = "src" if (repository.root / "src").is_dir() else "."
        path = f"{folder / 'bin'}:{os.environ['PATH']}"
        # Some packages that tests import bring plugins that no longer load.
        plugins = "pytest_mock" if any(folder.glob("lib/*/site-packages/pytest_mock")) else ""
        variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": plugins}
        return variables | {"PATH": path, "VIRTUAL_ENV": str(folder), "PYTHONPATH": source}
    link = repository.root / "node_modules"
    link.unlink(missing_ok=True)
    link.symlink_to(folder / "node_modules")
    return variables | {"PATH": f"{folder / 'node_modules/.bin'}:{os.environ['PATH']}"}
