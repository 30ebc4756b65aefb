import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest

import statkern as stk
from statkern.storage import files
from statkern.storage.tree import to_tree
from tests.storage.examples import EXAMPLES, X, results

pytestmark = pytest.mark.any_tier


@pytest.fixture
def path(tmp_path):
    stk.save(stk.Moments().update([1, 2, 4]), tmp_path / "moments.npz")
    return tmp_path / "moments.npz"


def rewrite(path, change):
    """`change(header, arrays)` edits a file, which stays a valid .npz."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    change(header, arrays)
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def test_numpy_and_json_can_read_a_file(path):
    with np.load(path, allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
    assert (header["format"], header["version"], header["content"]["object"][0]) == ("statkern", 2, "Moments")


def test_a_cut_file_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"cannot load .*moments\.npz.*: it is cut, damaged or not"):
            stk.load(path)


def test_no_changed_byte_changes_the_result(path):
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 5):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            loaded = stk.load(path)
        except ValueError:
            refused += 1
        else:
            # Such bytes as a zip entry's date mean nothing.
            assert (loaded.count, loaded.var(1)) == (3, pytest.approx(7 / 3, rel=1e-15))
    assert refused > len(whole) // 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(version=3), "format version 3.*needs a newer statkern"),
        (lambda header, arrays: header.update(format="other"), "no statkern header"),
        (lambda header, arrays: header.pop("sha256"), "damaged or not a statkern file"),
        (lambda header, arrays: header["content"]["object"].append(0), "checksum does not match"),
        (lambda header, arrays: arrays.update({"0": arrays["0"] + 1}), "checksum does not match"),
        (lambda header, arrays: arrays.update({"0": np.array([print])}), "dtype object"),
        (lambda header, arrays: arrays.pop("0"), "arrays were added or removed"),
    ],
)
def test_an_altered_or_newer_file_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        stk.load(path)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: np.savez(file, x=X),
        lambda file: np.savez_compressed(file, header=X),
        lambda file: np.save(file, X),
        lambda file: pickle.dump(stk.Moments(), file),
    ],
)
def test_a_foreign_file_is_refused(path, write):
    with path.open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match=r"no statkern header|is compressed|not a statkern file"):
        stk.load(path)


def test_a_huge_claimed_size_is_refused_before_any_allocation(path):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "|u1", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with pytest.raises(ValueError, match=r"claims the shape \(1000000000000000,\)"):
        stk.load(path)


def test_only_public_classes_with_a_state_are_made(path):
    def name_a_function(header, arrays):
        header["content"]["object"][0] = "save"
        header["sha256"] = files._digest(header["content"], list(arrays.values()))

    rewrite(path, name_a_function)
    with pytest.raises(ValueError, match="'save' is not a class that statkern saves"):
        stk.load(path)


def spoilt(arrays):
    for number, array in enumerate(arrays):
        for other in (array.ravel()[:-1], np.zeros(array.shape, "S1"), np.full(array.shape, -(10**9))):
            yield [*arrays[:number], other, *arrays[number + 1 :]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_wrong_state_with_a_right_checksum_never_crashes(name, tmp_path):
    arrays, outcomes = [], set()
    tree = to_tree(EXAMPLES[name][0](), arrays, name)
    for changed in [arrays, *spoilt(arrays)]:
        with (tmp_path / "saved").open("wb") as file:
            files._write(file, tree, changed)
        try:
            outcomes.add(bool(results(name, stk.load(tmp_path / "saved"))))
        except (ValueError, TypeError):
            outcomes.add(False)
    assert True in outcomes


def test_a_failed_save_keeps_the_earlier_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    with pytest.raises(TypeError, match=r"KMeans\.init cannot be saved, since it is a builtin_function"):
        stk.save(stk.KMeans(init=print), path)
    with pytest.raises(TypeError, match="obj must be one of statkern's"):
        stk.save(X, path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left on device: .*moments\.npz"):
        stk.save(stk.Moments(), path)
    assert (stk.load(path).count, list(path.parent.iterdir())) == (3, [path])


def test_saving_again_keeps_links_and_permissions(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    stk.save(stk.Beta(1, 2), link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, stk.load(path)) == (True, 0o600, stk.Beta(1, 2))
    with pytest.raises(ValueError, match="path must name a regular file"):
        stk.save(stk.Moments(), path.parent)
