"""Writing a file so that it is never left half-written.

Every cache key covers the source of this module, so it must not import `decifra.files`.
"""

import contextlib
import os
from pathlib import Path

from decifra.errors import DecifraError


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file at `path` in one step, so that a reader sees the old content or `data`."""
    target = Path(os.path.realpath(path))
    temporary_path = target.parent / f".decifra-{os.urandom(8).hex()}.tmp"
    try:
        if path.exists() and not path.is_file():  # a device or pipe must not be replaced
            path.write_bytes(data)
            return
        with temporary_path.open("xb") as file:
            if target.exists():
                temporary_path.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        raise DecifraError(f"{path}: cannot be written ({error.strerror or error})") from None
    finally:
        with contextlib.suppress(OSError):
            temporary_path.unlink()
