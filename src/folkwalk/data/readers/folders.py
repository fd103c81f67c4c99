"""Which files of a folder or a zip are data to learn from."""

import re
from pathlib import Path

from folkwalk.data.notes import Note
from folkwalk.data.readers import limits
from folkwalk.data.readers.files import File, disk_file, opening, zip_files
from folkwalk.data.readers.formats import SUFFIXES
from folkwalk.errors import FolkwalkError

_DOCUMENT = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|citation|checksums?)(\b|_)", re.I
)
_HELD_OUT_WORD = r"(test|testing|val|valid|validation|dev|eval|holdout|held[-_ ]?out)\d*"
_HELD_OUT = re.compile(rf"^{_HELD_OUT_WORD}($|[-_. ])|[-_. ]{_HELD_OUT_WORD}$", re.I)
_ABOUT_PEOPLE = re.compile(r"users|members|customers|people|profiles", re.I)
_HIDDEN = (".", "_", "~$")  # also Spark's markers, macOS's zip extras and Excel's lock files
_BY_SUFFIX = (".inter", ".item")  # RecBole names its files alike, and tells them apart by these
_INNER = "a folder within the folder"


def skipped(label: str, reason: str, *, set_aside: bool = True) -> Note:
    return Note(label, [f"skipped, {reason}"], set_aside)


def folder_files(folder: Path, notes: list[Note]) -> list[File]:
    """The folder's own files. If it only wraps one folder or zip, the files of that."""
    with opening(str(folder)):
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith(_HIDDEN))
    limits.check(str(folder), len(entries), limits.FILES, "files", "Join them into fewer.")
    folders = [path for path in entries if path.is_dir()]
    files = [disk_file(path) for path in entries if not path.is_dir()]
    zips = [file for file in files if file.suffix == ".zip"]
    if all(map(_not_data, files)) and len(folders) + len(zips) == 1:
        if zips:
            return archive_files(zips[0], notes)
        if not folders[0].is_symlink():
            return folder_files(folders[0], notes)
    notes += [skipped(str(path), _INNER) for path in folders]
    return files


def archive_files(archive: File, notes: list[Note]) -> list[File]:
    """The files of the zip's outermost folder that has any data."""
    members = [
        member
        for member in zip_files(archive, archive.content())
        if not any(part.startswith(_HIDDEN) and part != "." for part in member.name.split("/"))
    ]

    def folder(member: File) -> str:
        return member.name.rpartition("/")[0]

    folders = {folder(member) for member in members if not _not_data(member)}
    top = min(folders, key=len, default="")
    if top and not all(f"{other}/".startswith(f"{top}/") for other in folders):
        raise FolkwalkError(f"{archive.label} has data in several folders. Unpack it and name one.")
    others = sorted(folders - {top})
    notes += [skipped(f"{archive.label}/{name}", _INNER) for name in others]
    return [member for member in members if folder(member) == top]


def choose_data(files: list[File], notes: list[Note]) -> list[File]:
    """Leave out, with a note, each file that is plainly not there to be learned from."""
    chosen: dict[str, File] = {}
    for file in files:
        reason = _not_data(file)
        if not (reason or _is_bookmarks(file)):
            reason = not_for_learning(file.stem)
        if reason:
            notes.append(skipped(file.label, reason, set_aside=not _not_data(file)))
            continue
        key = (
            file.name
            if file.presets or file.suffix in _BY_SUFFIX or _is_bookmarks(file)
            else file.stem
        )
        if key in chosen:
            raise FolkwalkError(
                f"{chosen[key].label} and {file.label} may hold the same rows. "
                "Name the files to read, or move one away."
            )
        chosen[key] = file
    return list(chosen.values())


def _not_data(file: File) -> str | None:
    if file.presets:
        return None
    if file.suffix not in SUFFIXES or (file.suffix == ".txt" and _DOCUMENT.match(file.stem)):
        return "not a data file"
    return None


def not_for_learning(stem: str) -> str | None:
    if _HELD_OUT.search(stem):
        return "named as held-out data (name the file itself to read it)"
    if _ABOUT_PEOPLE.fullmatch(stem):
        return "named as a list of people (name the file itself to read it)"
    return None


def _is_bookmarks(file: File) -> bool:
    """Such a file is named for a person, who may well be called Val or Dev."""
    if file.suffix == ".json":
        return b'"href"' in file.content()[:1000].replace(b"\0", b"")
    return file.suffix in (".html", ".htm")
