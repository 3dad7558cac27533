"""Write files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slicewise.errors import InputError


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft's path, and move the draft to `path` once the block has succeeded.

    A file that is replaced keeps its permissions.
    """
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")
    try:
        if target.exists():
            if not target.is_file():
                raise InputError(f"Cannot write {path}: it is a folder, a pipe or a device.")
            draft.touch()
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)
