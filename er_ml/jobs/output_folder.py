"""The output folder, whose files are at every moment all of one run."""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from er_ml.errors import InputError
from er_ml.store.disk import sync

STAMP = ".er_ml.json"
WORK = ".er_ml.work"


def read_stamp(folder: Path) -> dict[str, Any]:
    """Who wrote the folder: store, workflow, name, run and files. Empty if nobody did."""
    try:
        stamp: dict[str, Any] = json.loads((folder / STAMP).read_text())
    except OSError, ValueError:
        return {}
    return stamp


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    files: Collection[str]
    store: str
    workflow: int | None
    """None for an experiment."""
    name: str
    predecessors: Collection[int] = ()
    """Deleted workflows of this name, whose outputs may be replaced."""

    def check(self) -> None:
        """Refuse to replace anything that this workflow did not write."""
        stamp, advice = read_stamp(self.path), "choose another folder with --out"
        # An experiment's ids are nobody's, so any other experiment of the name may replace them.
        experiments = self.workflow is None and stamp.get("workflow") is None
        if stamp and stamp["store"] != self.store and not experiments:
            raise InputError(
                f"the outputs in {self.path} belong to another store, and replacing them would "
                f"change every entity id; set ER_ML_HOME to that store's folder, or {advice}"
            )
        ours = stamp.get("workflow") in (self.workflow, *self.predecessors)
        if stamp and not (stamp["name"] == self.name if experiments else ours):
            kind = "workflow" if stamp["workflow"] else "experiment"
            raise InputError(
                f"{self.path} holds the outputs of the {kind} {stamp['name']}; {advice}"
            )
        for name in self.files:
            if (self.path / name).exists() and name not in stamp.get("files", ()):
                raise InputError(f"{self.path / name} was not written by er_ml; {advice}")
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError(f"cannot write to {nearest}; {advice}")

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A hidden folder to write the files in, for `switch` to reveal."""
        self.path.mkdir(parents=True, exist_ok=True)
        self._settle()
        unclaimed = not read_stamp(self.path)
        if unclaimed:
            with suppress(FileExistsError), (self.path / STAMP).open("x") as claim:
                claim.write(self._stamp(None, []))
        self.check()
        staged = self.path / WORK / "new"
        staged.mkdir(parents=True)
        try:
            yield staged
        finally:
            self._settle()
            if unclaimed and not read_stamp(self.path).get("files"):
                (self.path / STAMP).unlink()

    def switch(self, run: int) -> None:
        work, earlier = self.path / WORK, read_stamp(self.path)
        names = {*earlier.get("files", ()), *self.files}
        # The stamp lists both sets first, so that no file of ours is ever taken for a stranger's.
        (work / STAMP).write_text(self._stamp(earlier.get("run"), names))
        (work / STAMP).replace(self.path / STAMP)
        (work / "new" / STAMP).write_text(self._stamp(run, self.files))
        sync(work / "new" / STAMP)
        # Some network drives have no links. There the renames below are all that can be done.
        with suppress(OSError):
            self._switch_links([*names, STAMP])
        for name in names.difference(self.files):
            (self.path / name).unlink(missing_ok=True)
        for name in (*self.files, STAMP):
            (work / "new" / name).replace(self.path / name)
        sync(self.path)

    def remove(self) -> None:
        self._settle()
        for name in [*read_stamp(self.path).get("files", ()), STAMP]:
            (self.path / name).unlink(missing_ok=True)

    def _switch_links(self, names: list[str]) -> None:
        """Several files cannot be renamed at once, so for a moment all point through one link."""
        work = self.path / WORK

        def point(link: Path, target: str) -> None:
            (work / "link").symlink_to(target)
            (work / "link").replace(link)

        (work / "old").mkdir()
        point(work / "current", "old")
        for name in names:
            if (self.path / name).exists():
                (work / "old" / name).hardlink_to(self.path / name)
            point(self.path / name, f"{WORK}/current/{name}")
        point(work / "current", "new")

    def _settle(self) -> None:
        """Turn any links that an interrupted switch left into the files that they show."""
        if not (self.path / WORK).exists():
            return
        for link in self.path.iterdir():
            if link.is_symlink() and link.readlink().parts[0] == WORK:
                if link.exists():
                    link.resolve().replace(link)
                else:
                    link.unlink()
        shutil.rmtree(self.path / WORK)

    def _stamp(self, run: int | None, files: Collection[str]) -> str:
        owner = {"store": self.store, "workflow": self.workflow, "name": self.name}
        return json.dumps(owner | {"run": run, "files": sorted(files)}, indent=2)
