import sqlite3
from contextlib import closing

import numpy as np
import pytest

from monge.io.output._cache import Cache

VECTORS = {"a": np.linspace(1, 2, 50), "b": np.linspace(3, 4, 50)}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "cache.sqlite"
    with closing(Cache(path)) as cache:
        for key, vector in VECTORS.items():
            cache.put(key, {"vector": vector, "size": 1234})
        cache.flush()
    return path


@pytest.mark.parametrize("content", [VECTORS["a"][7].tobytes(), b"1234"], ids=["array", "number"])
def test_a_changed_bit_costs_its_entry_alone(path, content):
    stored = bytearray(path.read_bytes())
    stored[stored.rindex(content)] ^= 1  # SQLite fills a page from its end, so this is in "a"
    path.write_bytes(stored)
    with closing(Cache(path)) as cache:
        with pytest.warns(UserWarning, match="was damaged"):
            assert cache.get("a") is None
        np.testing.assert_array_equal(cache.get("b")["vector"], VECTORS["b"])
        cache.put("a", "again")
        cache.flush()
        assert cache.get("a") == "again"


@pytest.mark.parametrize(
    "change", ["key = 'c'", "key = 'c', arrays = NULL", "key = 'c', checksum = 1"]
)
def test_an_entry_under_another_key_or_of_another_type_is_not_believed(path, change):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"UPDATE entries SET {change} WHERE key = 'a'")
    with closing(Cache(path)) as cache, pytest.warns(UserWarning, match="was damaged"):
        assert cache.get("c") is None
