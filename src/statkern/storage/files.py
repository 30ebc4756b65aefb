"""The file: NumPy's .npz, holding a JSON header and numbered arrays. docs/storage.md describes it."""

import hashlib
import json
import math
import os
import shutil
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

import statkern
from statkern.input import Array
from statkern.storage.tree import PLAIN_KINDS, from_tree, savable_class, to_tree

# Version 2 only adds optional keys to some states, so version 1 is read as it is.
FORMAT_VERSION = 2


def _digest(tree: object, arrays: list[Array]) -> str:
    layout = [[array.dtype.str, array.shape] for array in arrays]
    digest = hashlib.sha256(json.dumps([tree, layout]).encode())
    for array in arrays:
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()


def _write(file: IO[bytes], tree: object, arrays: list[Array]) -> None:
    header = {
        "format": "statkern",
        "version": FORMAT_VERSION,
        "written_by": statkern.__version__,
        "arrays": len(arrays),
        "sha256": _digest(tree, arrays),
        "content": tree,
    }
    members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    members |= {str(number): array for number, array in enumerate(arrays)}
    np.savez(file, **members)


def save(obj: object, path: str | os.PathLike[str]) -> None:
    """Write an accumulator, distribution, sampler or model to exactly `path`.

    The file appears whole or not at all: if the call fails, an earlier file at that path is unchanged.

    Parameters
    ----------
    obj : one of statkern's objects
        A model need not be fitted. Its parameters must be plain data, so not functions.
    path : str or path
        No suffix is added. The file is a NumPy .npz archive, which holds no pickle.

    Examples
    --------
    >>> stk.save(stk.Beta(2, 3), "belief.stk")
    >>> stk.load("belief.stk")
    Beta(a=2.0, b=3.0)
    """
    name = type(obj).__name__
    if savable_class(name) is not type(obj):
        raise TypeError(
            f"obj must be one of statkern's accumulators, distributions, samplers or models, not a {name}"
        )
    arrays: list[Array] = []
    tree = to_tree(obj, arrays, name)

    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"path must name a regular file, and {os.fspath(path)!r} does not")
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            _write(file, tree, arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Nothing is allocated until the array's own header agrees with the bytes that the file holds."""
    member = archive.getinfo(f"{name}.npy")
    with archive.open(member) as stream:
        if npy.read_magic(stream) != (1, 0):
            raise ValueError(f"array {name} has an unknown layout")
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if dtype.kind not in PLAIN_KINDS or dtype.itemsize == 0:
            raise ValueError(f"array {name} has the dtype {dtype}, which statkern never writes")
        if math.prod(shape) * dtype.itemsize != member.file_size - stream.tell():
            raise ValueError(f"array {name} claims the shape {shape}, but has {member.file_size} bytes")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _read(file: IO[bytes]) -> Any:
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if "header.npy" not in archive.namelist():
            raise ValueError("it has no statkern header")
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed, and statkern's files are not")
        if sum(member.file_size for member in members) > os.fstat(file.fileno()).st_size:
            raise ValueError("it claims more data than it holds")
        header = json.loads(_read_array(archive, "header").tobytes())
        if header["format"] != "statkern":
            raise ValueError("it has no statkern header")
        if header["version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"it has format version {header['version']!r:.20}, and statkern {statkern.__version__} "
                f"reads up to version {FORMAT_VERSION}: it needs a newer statkern"
            )
        if header["arrays"] != len(members) - 1:
            raise ValueError("it was altered: arrays were added or removed")
        arrays = [_read_array(archive, str(number)) for number in range(len(members) - 1)]
    if _digest(header["content"], arrays) != header["sha256"]:
        raise ValueError("it was altered: its checksum does not match")
    if list(header["content"]) != ["object"]:
        raise ValueError("it holds no statkern object")
    return from_tree(header["content"], arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote, with this or any earlier release. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    object
        Of the class that was saved, in the same state.

    Raises
    ------
    ValueError
        If the file is cut, altered, of a newer format or not statkern's.

    Examples
    --------
    >>> stk.save(stk.Moments().update([1, 2, 3]), "moments.stk")
    >>> float(stk.load("moments.stk").update([6]).mean())
    3.0
    """
    with Path(path).open("rb") as file:
        try:
            return _read(file)
        except zipfile.BadZipFile as error:
            cause = f"it is cut, damaged or not a statkern file ({error})"
        except ValueError as error:
            cause = str(error)
        except MemoryError:
            raise
        except Exception as error:
            # Bytes that are wrong can fail in any way, in the zip reader or in a state's checks.
            cause = f"it is damaged or not a statkern file ({type(error).__name__}: {error})"
    raise ValueError(f"cannot load {os.fspath(path)!r}: {cause}")
