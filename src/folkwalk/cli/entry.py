"""One run of the command line, from arguments to an exit status."""

import gc
import sys
from collections.abc import Sequence

import typer

from folkwalk.cli.app import app
from folkwalk.cli.messages import notices_on_stderr, say
from folkwalk.errors import FolkwalkError


def main() -> None:
    # Importing numba and SciPy makes a few hundred thousand lasting objects. Searching them for
    # cycles, while they load and again at exit, is a noticeable part of a short run.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """0 on success, 1 on failure, 2 for a mistake in the arguments and 130 after Ctrl-C."""
    command = typer.main.get_command(app)
    try:
        with notices_on_stderr():
            status = command.main(arguments or ["--help"], "folkwalk", standalone_mode=False)
    except typer.TyperException as error:
        topic = f" {arguments[0]}" if arguments[0] in getattr(command, "commands", ()) else ""
        complaint = " ".join(error.format_message().split()).replace("Value error, ", "")
        stop = "" if complaint.endswith((".", "?", "?)")) else "."
        return _fail(f"{complaint}{stop} See folkwalk{topic} --help.", error.exit_code)
    except FolkwalkError as error:
        return _fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}.")
    except MemoryError:
        return _fail("Out of memory. Try a smaller -k, fewer --threads or less data.")
    except KeyboardInterrupt:
        return 130
    return status or 0


def _fail(message: str, status: int = 1) -> int:
    say(f"Error: {message}")
    return status
