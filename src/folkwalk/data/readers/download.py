"""Public data sets, fetched from their makers."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

from folkwalk.errors import FolkwalkError

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class PublicSet:
    title: str
    url: str
    sha256: str | None  # None where the makers replace the file from time to time
    terms: str


PUBLIC_SETS = {
    "lastfm": PublicSet(
        "HetRec 2011 Last.fm: listens, tags and friends of 1,892 people",
        "https://files.grouplens.org/datasets/hetrec2011/hetrec2011-lastfm-2k.zip",
        "6738f48195667ff03caaab4d32ca9a3133d8cc026b7c3cdaf6ce1010e913c59c",
        "For non-commercial use only. Credit Last.fm, and Cantador, Brusilovsky and Kuflik "
        "(HetRec 2011). The full terms are in readme.txt, inside the zip.",
    ),
    "movielens": PublicSet(
        "MovieLens, latest small: film ratings, tags and genres",
        "https://files.grouplens.org/datasets/movielens/ml-latest-small.zip",
        None,
        "For research; commercial use needs GroupLens's permission. Credit Harper and Konstan "
        "(2015), imply no endorsement, and pass it on only under the same terms. "
        "The full terms are in README.txt, inside the zip.",
    ),
}


def public_set(name: str) -> PublicSet:
    if name not in PUBLIC_SETS:
        raise FolkwalkError(f'No data set "{name}". Choose {" or ".join(PUBLIC_SETS)}.')
    return PUBLIC_SETS[name]


def download(name: str, folder: str | os.PathLike[str] = ".") -> Path:
    """Fetch a set's zip into the folder, unless it is there already, and return its path."""
    import pooch  # slow to import

    wanted = public_set(name)
    path = Path(folder).expanduser() / wanted.url.rpartition("/")[2]

    def fetch(url: str, partial_file: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(url, partial_file, None)
        if not zipfile.is_zipfile(partial_file):  # such as a network's sign-in page
            raise ValueError("the answer is not a zip")

    log = pooch.get_logger()
    was_disabled, log.disabled = log.disabled, True
    try:
        if not path.exists():
            pooch.retrieve(wanted.url, wanted.sha256, path.name, path.parent, downloader=fetch)
        elif not zipfile.is_zipfile(path) or wanted.sha256 not in (None, pooch.file_hash(path)):
            raise FolkwalkError(f"{path} exists, and is not the published file. Move it away.")
    except (OSError, ValueError) as error:
        reason = " ".join(str(error).split())
        raise FolkwalkError(
            f"Cannot download {wanted.url} to {path.parent} ({reason}). "
            "Try again, or fetch it with a browser."
        ) from error
    finally:
        log.disabled = was_disabled
    return path
