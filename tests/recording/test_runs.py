import os
import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import pytest

from tore_core import threads
from tore_core.recording.events import DTYPES, Events, Run


@pytest.mark.parametrize("count", [0, 1, 31, 32, 33, 1000])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_selecting_twice_equals_numpy(count, share):
    random = np.random.default_rng(count)
    events = Events(*(random.integers(0, np.iinfo(dtype).max, count, dtype) for dtype in DTYPES.values()))
    first = random.random(count) < share
    second = random.random(first.sum()) < share
    run, wanted = Run(events, slice(0, count, 1)).select(first).select(second), np.flatnonzero(first)[second]
    for chosen in (run.events, pickle.loads(pickle.dumps(run.events)), replace(run.events)):
        assert len(chosen) == len(wanted) and all(map(np.array_equal, chosen.columns, events[wanted].columns))
    values = np.arange(count, dtype=np.int16)
    assert np.array_equal(run.gather(values), wanted)
    assert np.array_equal(run.spread(values[wanted], -1), np.where(np.isin(values, wanted), values, -1))


@pytest.mark.parametrize("lengths", [(), (0,), (5,), (0, 7, 0, 1, 9)])
def test_threads_join_runs_into_new_arrays(monkeypatch, lengths):
    monkeypatch.setattr(threads, "CORES", 3)
    monkeypatch.setattr("tore_core.recording.events.COPIED_EVENTS", 1)
    whole = Events(*(np.arange(sum(lengths), dtype=dtype) + i for i, dtype in enumerate(DTYPES.values())))
    joined = Events.join(whole[first:last] for first, last in pairwise(accumulate(lengths, initial=0)))
    for column, expected in zip(joined.columns, whole.columns, strict=True):
        np.testing.assert_array_equal(column, expected, strict=True)
        assert column.flags.owndata and column.flags.writeable


def test_a_processor_without_vectors_selects_the_same(tmp_path):
    code = """import numpy as np
from tore_core.recording.kernels import pack
values, packed = np.arange(100), np.zeros(132, np.int64)
pack(values, values % 3 == 0, packed)
assert packed[:34].tolist() == list(range(0, 100, 3))"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | generic, check=True)
