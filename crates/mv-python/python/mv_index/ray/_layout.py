"""The folder: `shards.json`, and one ordinary index for each shard."""

import hashlib
import json
import operator
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._index import Index
from ..errors import CorruptIndexError, IndexExistsError, IndexNotFoundError, InvalidInputError, NewerFormatError

MAX_SHARDS = 4096
_FORMAT = 1
_MANIFEST = "shards.json"


def _write_durably(file: Path, text: str) -> None:
    draft = file.with_suffix(".next")
    with draft.open("w", encoding="utf-8") as out:
        out.write(text)
        out.flush()
        os.fsync(out.fileno())
    draft.replace(file)
    if os.name == "posix":
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@dataclass(frozen=True)
class Layout:
    path: Path
    shards: int
    dim: int
    metric: str

    @classmethod
    def create(cls, path: Path, dim: int, shards: int, settings: dict[str, Any]) -> "Layout":
        if not 1 <= operator.index(shards) <= MAX_SHARDS:
            raise InvalidInputError(f"shards must be from 1 to {MAX_SHARDS}, not {shards}")
        if "model" in settings:
            raise InvalidInputError("a sharded index takes vectors, not texts, so it has no model")
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise IndexExistsError(f"{path} already exists and is not an empty folder")
        # Of two racing creators, only one can make the first shard.
        for shard in range(shards):
            info = Index.create(shard_folder(path, shard), dim, **settings).info()
        kept = {name: value for name, value in info.items() if name in ("dim", "metric", "mode", "preset")}
        # Written last, so that a creation that was cut short never opens.
        _write_durably(path / _MANIFEST, json.dumps({"format": _FORMAT, "shards": int(shards), **kept}, indent=2))
        return cls.read(path)

    @classmethod
    def read(cls, path: Path) -> "Layout":
        file = path / _MANIFEST
        try:
            fields = json.loads(file.read_bytes())
            if fields["format"] > _FORMAT:
                raise NewerFormatError(f"{file} has format {fields['format']}, and this release reads up to {_FORMAT}")
            layout = cls(path, operator.index(fields["shards"]), operator.index(fields["dim"]), fields["metric"])
        except (FileNotFoundError, NotADirectoryError):
            raise IndexNotFoundError(f"there is no sharded index at {path}: it has no {_MANIFEST}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise CorruptIndexError(f"{file} is damaged: {error!r}") from None
        # A wrong count would hide documents, and send ids to the wrong shards.
        if (found := len(list(path.glob("shard-[0-9][0-9][0-9][0-9]")))) != layout.shards or not found:
            raise CorruptIndexError(f"{file} counts {layout.shards} shards, but the folder holds {found}")
        return layout

    def shard_of(self, id: str) -> int:
        """Part of the format: the same in every process and release, which Python's `hash` is not."""
        digest = hashlib.blake2b(id.encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little") % self.shards

    def group(self, ids: Iterable[str]) -> dict[int, list[str]]:
        groups: dict[int, list[str]] = {}
        for id in ids:
            groups.setdefault(self.shard_of(id), []).append(id)
        return groups


def shard_folder(path: Path, shard: int) -> Path:
    return path / f"shard-{shard:04}"
