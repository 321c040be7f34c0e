import numpy as np
from hypothesis import strategies as st

import tore_core as tc

HOUR = 3_600_000_000


@st.composite
def awkward_recordings(draw):
    """Tiny sensors with equal times, epoch and negative clocks, long gaps and a hot pixel."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, width, height = draw(st.integers(1, 300)), draw(st.integers(1, 6)), draw(st.integers(1, 5))
    origin = draw(st.sampled_from([0, -40_000, 2**30 - 5_000, 1_700_000_000_000_000]))
    gaps = np.array([0, 0, 1, 149, 150, 1_000, 12_000, 12_001, 900_000, draw(st.sampled_from([0, 2**28, 3 * HOUR]))])
    hot = random.random(count) < draw(st.sampled_from([0, 0.7]))
    return tc.from_arrays(
        t=origin + random.choice(gaps, count).cumsum(),
        x=np.where(hot, 0, random.integers(0, width, count)),
        y=np.where(hot, 0, random.integers(0, height, count)),
        p=random.integers(0, 2, count),
        width=width,
        height=height,
    )


def moments(recording):
    """Times on, just after and far from the events, in any order."""
    offsets = st.sampled_from([-HOUR, -1, 0, 1, 200, 5_000_000, 2**28, 2**31, 5 * HOUR])
    return st.lists(
        st.builds(int.__add__, st.sampled_from(recording.events().t.tolist()), offsets), min_size=1, max_size=12
    )
