"""Find the clouds in a folder."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from monge.io._errors import AnyPath
from monge.io.clouds._formats import file_kind
from monge.io.tables._parsing.workbook import is_workbook

# Dot files, the lock files of office programs, and what archivers and file servers leave behind.
_HIDDEN = (".", "~$", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_NOTE = re.compile(
    r"(.*[\W_])?(read[ _-]?me|licen[cs]e|copying|notice|notes?|changelog|citation|authors|todo)"
    r"([\W_].*)?\.txt",
    re.IGNORECASE,
)
# Formats in which scans, samples and images also come, and for which there is no reader.
_UNREADABLE = re.compile(
    r".*\.(vt[kpu]|wrl|x3d|glb|gltf|fbx|3mf|dae|la[sz]|pcd|pts|asc|e57|h5ad|npz|nii|dcm"
    r"|tiff?|bmp|gif|webp|heic|(ply|obj|stl|off|xyz|csv|tsv|fcs|nii)\.(gz|bz2|xz|zip))",
    re.IGNORECASE,
)


def find_clouds(folder: AnyPath, *, exclude: Iterable[AnyPath] = ()) -> list[Path]:
    """Every file under `folder` in a format of clouds, sorted, without hidden files and notes.

    Well-known formats that cannot be read are included, with a `file_kind` of None, so that their
    files are not lost in silence. `exclude` names files and folders to pass over.
    """
    return sorted(_walk(Path(folder), {Path(path).resolve() for path in exclude}))


def _walk(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    skipped = skipped | {folder.resolve()}  # a link may lead back here
    for path in folder.iterdir():
        if path.name.startswith(_HIDDEN) or path.resolve() in skipped:
            continue
        if path.is_dir():
            yield from _walk(path, skipped)
        elif _NOTE.fullmatch(path.name) or is_workbook(path):  # these describe the clouds
            continue
        elif file_kind(path) or _UNREADABLE.fullmatch(path.name):
            yield path
