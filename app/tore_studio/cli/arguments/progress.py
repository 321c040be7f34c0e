"""Progress bars. They are shown on a terminal, once a job has taken half a second."""

import time
from typing import Any, Self

_DELAY = 0.5


class ProgressBar:
    """tqdm's, made only when it is due, as importing it takes longer than many commands' work."""

    def __init__(self, total: float, unit: str) -> None:
        self.total = total
        self.n: float = 0
        self._unit, self._due = unit, time.monotonic() + _DELAY
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, count: float = 1, remark: str = "") -> None:
        self.n += count
        if self._bar is not None:
            if remark:
                self._bar.set_postfix_str(remark, refresh=False)
            self._bar.update(count)
        elif time.monotonic() >= self._due:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would keep a batch's workers from being forked
            look = {"unit": self._unit, "unit_scale": self.total > 10_000, "postfix": remark}
            self._bar = tqdm(total=self.total, initial=self.n, leave=False, disable=None, **look)
