import os

import numpy as np
import pytest

from polyloc.core import array_cache
from polyloc.core.array_cache import cache_arrays


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(array_cache, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(array_cache, "_PACKAGE_DIRECTORY", tmp_path)
    (tmp_path / "package").mkdir()
    return tmp_path / "cache" / "arrays"


def get_cached_value(key, value):
    transposed = np.array([[0, value], [0, 0]]).T
    return cache_arrays("package", key, lambda: {"matrix": transposed})["matrix"][1, 0]


def test_entry_is_reused_until_key_or_code_changes(tmp_path):
    assert [get_cached_value("a", 1), get_cached_value("a", 2)] == [1, 1]
    assert get_cached_value("b", 3) == 3
    (tmp_path / "package" / "module.py").write_text("changed = True")
    assert get_cached_value("a", 4) == 4


def test_truncated_entry_is_replaced(cache_directory):
    get_cached_value("a", 1)
    (path,) = cache_directory.iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert [get_cached_value("a", 2), get_cached_value("a", 3)] == [2, 2]


def test_unwritable_cache_is_ignored(cache_directory):
    cache_directory.parent.write_text("not a directory")
    assert [get_cached_value("a", 1), get_cached_value("a", 2)] == [1, 2]


def test_oldest_entry_is_removed_above_size_limit(cache_directory, monkeypatch):
    get_cached_value("old", 1)
    (path,) = cache_directory.iterdir()
    os.utime(path, (0, 0))
    monkeypatch.setattr(array_cache, "_MAX_CACHE_BYTES", path.stat().st_size)
    get_cached_value("new", 2)
    assert [get_cached_value("new", 3), get_cached_value("old", 4)] == [2, 4]
