"""Reading and writing whole files."""

import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from audit.core.errors import InputError

Files = dict[Path, bytes | None]
"""What each path is to hold. None removes it."""


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(files: Files) -> None:
    """Replace each file in one step, and none until all are on the disk.

    A crash leaves every earlier file whole, and a full disk leaves them all as they were.
    """
    drafts = {path: path.parent / f".{uuid4().hex}.tmp" for path in files}
    try:
        for path, content in files.items():
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                with drafts[path].open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        for path, content in files.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                drafts[path].replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be written, without creating it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"Cannot write to {folder}: {existing} is not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {folder}: permission denied.")
