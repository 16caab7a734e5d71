"""The one way in which exactcomp writes a file."""

import os
import secrets
import shutil
from pathlib import Path

from exactcomp.core.errors import InputError, quote


def write_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Put the content in place in one step, so that a failure or an interruption leaves the old file.

    A symbolic link is followed, and the old file's permissions are kept.
    """
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path is {quote(path)}; expected the name of a file")
    file = Path(path)
    try:
        if file.exists() and not file.is_file():
            file.write_bytes(content)  # a pipe or a device has no content to lose, and must stay what it is
        else:
            _replace(Path(os.path.realpath(file)), content)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None


def _replace(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            if file.exists():
                os.close(os.open(file, os.O_WRONLY))  # renaming alone would overwrite a write-protected file
                shutil.copymode(file, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
