"""Reads a clone's history, and builds trees from it in a repository of our own."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import TypedDict


class Overlay(TypedDict):
    """Test files, as they are in another commit."""

    commit: str
    paths: list[str]


def find_clone(clones: Path, name: str) -> Path:
    folder = clones / name.replace("/", "+")
    for candidate in (folder, folder / ".git", folder / "repo"):
        if (candidate / "objects").is_dir():
            return candidate
    raise SystemExit(f"Clone {name} into {folder} first")


class Repository:
    """A new work tree that borrows the clone's objects, so the clone is never written to."""

    def __init__(self, clone: Path, root: Path) -> None:
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        self.root = root
        self.alternates = root / ".git/objects/info/alternates"
        self.git("init", "-q", "--template=", "-b", "main")
        self.alternates.write_text(f"{clone / 'objects'}\n")
        (root / ".git/info").mkdir()
        (root / ".git/info/exclude").write_text("node_modules\n__pycache__\n/target\n/Cargo.lock\n")
        self.tip = self.git("--git-dir", str(clone), "rev-parse", "HEAD").strip()

    def git(self, *args: str, text: str = "", index: str = "index", check: bool = True) -> str:
        command = ["git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *args]
        variables = os.environ | {"GIT_INDEX_FILE": str(self.root / ".git" / index)}
        done = subprocess.run(command, cwd=self.root, env=variables, input=text.encode(), capture_output=True)
        if check and done.returncode:
            raise RuntimeError(f"git {args[0]} in {self.root}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")

    def read(self, commit: str, path: str) -> str:
        """The file's text, which is empty if there is no such file."""
        return self.git("show", f"{commit}:{path}", check=False)

    def files(self, commit: str) -> list[str]:
        return self.git("ls-tree", "-rz", "--name-only", commit).split("\0")[:-1]

    def parents(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").split()

    def year(self, commit: str) -> int:
        return int(self.git("log", "-1", "--format=%cs", commit)[:4])

    def tree(self, commit: str, overlay: Overlay) -> str:
        entries = self.git("ls-tree", "-z", overlay["commit"], "--", *overlay["paths"])
        self.git("read-tree", commit, index="draft")
        self.git("update-index", "-z", "--index-info", text=entries, index="draft")
        return self.git("write-tree", index="draft").strip()

    def switch(self, tree: str) -> None:
        # Python trusts a compiled file whose source has the same size and second, as two versions can.
        for path in self.git("diff-index", "--name-only", "-z", tree, "--", "*.py").split("\0")[:-1]:
            source = self.root / path
            for compiled in source.parent.glob(f"__pycache__/{source.stem}.*"):
                compiled.unlink()
        self.git("read-tree", "--reset", "-u", tree)
        self.git("clean", "-fdq")

    def stand_alone(self) -> None:
        """Copies what the branches reach, and forgets the rest of the clone."""
        self.git("repack", "-adq")
        self.alternates.unlink()
