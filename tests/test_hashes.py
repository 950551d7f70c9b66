import random
import tracemalloc

import pyarrow as pa

from ijf_crawl.engine import hashes
from ijf_crawl.engine.hashes import FirstValues, Hashes


def test_hashes_answer_as_a_set_does_whether_loose_or_packed(monkeypatch):
    monkeypatch.setattr(hashes, "_MOST_LOOSE", 20)
    dice = random.Random(0)
    keys = [-(2**63), 2**63 - 1, 0, *(dice.getrandbits(64) - 2**63 for _ in range(500))]
    for _ in range(20):
        packed, plain = Hashes(), set()
        for _ in range(15):
            added, copy, as_copied = dice.choices(keys, k=dice.choice([0, 1, 5, 80])), Hashes(), set(plain)
            copy.add_all(packed)
            assert packed.add_all(dice.choice([list, Hashes])(added)) == len(set(added) - plain)
            plain.update(added)
            assert sorted(packed) == sorted(plain)
            assert {key for key in keys if key in packed} == plain
            assert sorted(copy) == sorted(as_copied)


def test_many_hashes_take_about_eight_bytes_each():
    keys, before = range(2**40, 2**40 + 100_000), pa.total_allocated_bytes()
    tracemalloc.start()
    held = Hashes(keys)
    taken = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - before
    tracemalloc.stop()
    assert len(held) == len(keys)
    assert taken < 12 * len(keys)


def test_first_values_answer_as_a_dict_does(monkeypatch):
    monkeypatch.setattr(hashes, "_BUCKETS", 3)
    dice, packed, plain = random.Random(0), FirstValues(), {}
    keys, values = ([dice.getrandbits(64) - 2**63 for _ in range(count)] for count in (200, 3))
    for _ in range(2000):
        key, value = dice.choice(keys), dice.choice(values)
        assert packed.agrees(key, value) == (plain.setdefault(key, value) == value)
