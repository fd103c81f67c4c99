"""Where a database is. The password is split off at once, so that nothing else can show it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from folkwalk.data.readers.files import SQLITE_START
from folkwalk.errors import FolkwalkError

_DIALECTS = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql"}
_DIALECTS["mariadb"] = "mysql"
_SCHEME = re.compile(r"\s*([a-z][a-z0-9:]+)(?:\+\w+)?://", re.IGNORECASE)
# People paste passwords unescaped, so the host begins after the last @.
_PARTS = re.compile(r"(?:([^:/?]*)(?::(.*))?@)?([^?]*)\??(.*)", re.DOTALL)
_PASSWORD_OPTION = re.compile(r"(?<=[?&])password=([^&]*)&?")


@dataclass(frozen=True)
class Address:
    dialect: str
    place: str  # a file's path, or host:port/database
    user: str = ""
    password: str = field(default="", repr=False)
    query: str = field(default="", repr=False)

    @property
    def label(self) -> str:
        return self.place if self.dialect == "sqlite" else f"{self.dialect}://{self.place}"

    def without_password(self, message: str) -> str:
        for secret in filter(None, (self.password, quote(self.password, safe=""))):
            message = message.replace(secret, "***")
        return message


def as_address(given: str) -> Address | None:
    """None unless it is a URL, `env:NAME` for a variable that holds one, or a SQLite file."""
    if variable := re.fullmatch(r"env:(\w+)", given):
        if not (address := as_address(os.environ.get(variable[1], "").removeprefix("env:"))):
            raise FolkwalkError(f"Set the variable {variable[1]} to a database's address.")
        return address
    if not (scheme := _SCHEME.match(given)):
        if not os.path.isfile(path := os.path.expanduser(given)) or not os.access(path, os.R_OK):  # noqa: PTH111, PTH113 (Path's raise on odd names)
            return None
        with Path(path).open("rb") as file:
            return Address("sqlite", path) if file.read(16) == SQLITE_START else None
    name, rest = scheme[1].lower().removeprefix("jdbc:"), given[scheme.end() :].strip()
    if name == "sqlite":
        return Address(name, rest.removeprefix("/"))
    if name not in _DIALECTS:
        raise FolkwalkError(
            f"An address that starts with {name}:// is not read. Name a file, or a database at "
            "postgresql:// or mysql://."
        )
    optional = _PASSWORD_OPTION.search(rest)
    parts = _PARTS.fullmatch(_PASSWORD_OPTION.sub("", rest))
    assert parts is not None  # every part may be empty
    user, password, place, query = parts.groups("")
    if re.search(r":(?!\d+(/|,|$))", re.sub(r"\[.*?\]", "", place)):  # a password, with no @
        raise FolkwalkError(f"Write the address like {name}://user:password@host:port/database.")
    password = optional[1] if optional else password
    return Address(_DIALECTS[name], place, unquote(user), unquote(password), query.strip("&"))
