"""What a power failure could leave of a folder, and a way to put that in the folder's place.

Only syncs make things last: a file's sync its bytes, and a folder's sync its entries. A rename
lasts as a whole or not at all. Checkpoints know files by inode, so nothing that is removed is
freed: it goes to an attic, and an image is restored from the very same inodes.
"""

from __future__ import annotations

import contextlib
import os
import random
import stat
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from file_gate import DONE, PROCEED, Operation

PAGE = 4096
Inode = int
Names = dict[tuple[Inode, str], Inode]  # by folder and name


class Content(NamedTuple):
    data: bytes
    modified: int

    @staticmethod
    def of(path: Path) -> Content:
        return Content(path.read_bytes(), path.stat().st_mtime_ns)


NEVER_SYNCED = Content(b"", 0)


@dataclass(frozen=True)
class Image:
    names: Names
    files: dict[Inode, Content]

    def content(self, inode: Inode) -> Content:
        return self.files.get(inode, NEVER_SYNCED)

    def entries(self, root: Inode) -> list[tuple[str, Inode]]:
        """The paths that can be reached, each after its folder."""
        folders = defaultdict(list)
        for (folder, name), inode in sorted(self.names.items()):
            folders[folder].append((name, inode))
        found = folders.pop(root, [])
        for path, inode in found:
            found.extend((f"{path}/{name}", inner) for name, inner in folders.pop(inode, []))
        return found

    def digest(self, root: Inode) -> int:
        return hash(tuple((*entry, self.content(entry[1]).data) for entry in self.entries(root)))


def with_folders_synced(synced: Names, cached: Names, folders: set[Inode]) -> Names:
    pending = {key for key in synced.keys() | cached.keys() if synced.get(key) != cached.get(key)}
    due = {key for key in pending if key[0] in folders}
    names = dict(synced)
    while due:
        moved = {side[key] for key in due for side in (synced, cached) if key in side}
        for key in due:
            names.pop(key, None)
            if key in cached:
                names[key] = cached[key]
        pending -= due
        due = {key for key in pending if {synced.get(key), cached.get(key)} & moved}
    return names


def torn(synced: Content, cached: Content, chance: random.Random) -> Content:
    """One of the two, or some pages of each at the length of either."""
    if synced == cached or chance.random() < 2 / 3:
        return chance.choice([synced, cached])
    size = len(chance.choice([synced, cached]).data)
    sides = [side.data[:size].ljust(size, b"\0") for side in (synced, cached)]
    pages = (chance.choice(sides)[at : at + PAGE] for at in range(0, size, PAGE))
    return Content(b"".join(pages), cached.modified)


class DiskModel:
    """Follows `root`, whose present contents count as synced, if it sees every operation there."""

    def __init__(self, root: Path, attic: Path) -> None:
        attic.mkdir()
        self._path = root
        self._attic = attic
        self.root = root.stat().st_ino
        self._folders = {self.root}
        self._latest: dict[Inode, Content] = {}
        self.synced = self.cached()

    def cached(self) -> Image:
        """The folder as programs see it."""
        names: Names = {}
        folders = [(self.root, os.fspath(self._path))]
        for folder, path in folders:
            for entry in list(os.scandir(path)):
                inode = names[folder, entry.name] = entry.inode()
                if entry.is_dir():
                    self._folders.add(inode)
                    folders.append((inode, entry.path))
                elif (content := Content.of(Path(entry.path))) != self._latest.get(inode):
                    self._latest[inode] = content  # otherwise images share the one copy
        return Image(names, dict(self._latest))

    def outcomes(self, chance: random.Random) -> dict[str, Image]:
        """What might be found if the power failed now."""
        synced, cached = self.synced, self.cached()
        folders = {folder for folder in sorted(self._folders) if chance.random() < 0.5}
        mixed = Image(
            with_folders_synced(synced.names, cached.names, folders),
            {i: torn(synced.content(i), cached.content(i), chance) for i in cached.files},
        )
        return {
            "only what was synced": synced,
            "names but not data": Image(cached.names, synced.files),
            "data but not names": Image(synced.names, cached.files),
            "some of each": mixed,
            "everything": cached,
        }

    def follow(self, operation: Operation) -> int:
        """A judge for a FileGate."""
        if operation.verb == "sync_all":
            self.synced = self.cached()
            return DONE
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if operation.verb == "sync":
                self._sync(Path(operation.handle))
                return DONE
            if operation.verb in ("remove", "rename"):
                return self._spare(Path(operation.handle), operation.verb)
        return PROCEED

    def restore(self, image: Image, synced: Image | None = None) -> None:
        """Nothing may be running. All of `image` counts as synced, unless `synced` says less."""
        for path, inode in reversed(self.cached().entries(self.root)):
            self._put_away(self._path / path, inode)
        for path, inode in image.entries(self.root):
            (self._attic / str(inode)).rename(self._path / path)
            content = image.content(inode)
            if inode not in self._folders and Content.of(self._path / path) != content:
                (self._path / path).write_bytes(content.data)
                os.utime(self._path / path, ns=(content.modified, content.modified))
        self.synced = synced or image

    def _sync(self, handle: Path) -> None:
        names, files = self.synced.names, self.synced.files
        status = handle.stat()
        if stat.S_ISDIR(status.st_mode):
            names = with_folders_synced(names, self.cached().names, {status.st_ino})
        else:
            files = {**files, status.st_ino: Content.of(handle)}
        self.synced = Image(names, files)

    def _spare(self, victim: Path, verb: str) -> int:
        status = victim.lstat()
        kept = self._attic / str(status.st_ino)
        if not stat.S_ISDIR(status.st_mode):
            if not kept.exists():
                kept.hardlink_to(victim)
        elif verb == "remove" and not any(victim.iterdir()):
            victim.rename(kept)
            return DONE
        return PROCEED

    def _put_away(self, path: Path, inode: Inode) -> None:
        kept = self._attic / str(inode)
        if kept.exists():
            path.unlink()
        else:
            path.rename(kept)
