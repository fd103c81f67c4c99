"""Real PostgreSQL and MariaDB servers, each on a free loopback port and in a folder of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

PASSWORD = "t0p@secret/#1"
_PLACES = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))), "/usr/sbin"]


def program(name):
    return shutil.which(name, path=os.pathsep.join([*_PLACES, os.environ["PATH"]]))


class Server:
    def __init__(self, scheme, connect):
        self.scheme, self._connect = scheme, connect
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def address(self, database, password=PASSWORD):
        return f"{self.scheme}://site:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def run(self, database, *statements):
        """The rows of the last statement."""
        with self._connect(self, database) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def postgresql():
    from adbc_driver_postgresql import dbapi

    server = Server("postgresql", lambda s, name: dbapi.connect(s.address(name), autocommit=True))
    with _folder() as (folder, user):
        (folder / "password").write_text(PASSWORD)
        setup = [program("initdb"), "-D", "data", "-U", "site", "-A", "scram-sha-256", "-N"]
        setup += ["-E", "UTF8", "--no-locale", "--pwfile=password"]
        start = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-k", "", "-F"]
        with _running(server, "postgres", setup, [*start, "-p", str(server.port)], folder, user):
            yield server


@contextmanager
def mariadb():
    import pymysql

    def connect(server, name):
        login = {"user": "site", "password": PASSWORD, "database": name, "autocommit": True}
        return pymysql.connect(host="127.0.0.1", port=server.port, **login)

    server = Server("mysql", connect)
    with _folder() as (folder, user):
        grant = f"GRANT ALL ON *.* TO site@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
        (folder / "login.sql").write_text(grant)
        place = ["--no-defaults", f"--datadir={folder}/data", "--skip-name-resolve"]
        start = [program("mariadbd"), *place, "--bind-address=127.0.0.1", f"--port={server.port}"]
        start += [f"--socket={folder}/socket", f"--init-file={folder}/login.sql"]
        setup = [program("mariadb-install-db"), *place, "--skip-test-db"]
        with _running(server, "mysql", setup, start, folder, user):
            yield server


@contextmanager
def _folder():
    """Neither server runs as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), user


@contextmanager
def _running(server, database, setup, start, folder, user):
    subprocess.run(setup, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)
    with subprocess.Popen(start, cwd=folder, user=user, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 60
            while True:
                try:
                    server.run(database, "SELECT 1")
                    break
                except Exception:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)
            yield
        finally:
            process.terminate()
