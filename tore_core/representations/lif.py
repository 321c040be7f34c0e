"""A leaky integrator at each pixel."""

import numpy as np
from numba import njit

from tore_core.recording.reach import Reach
from tore_core.representations.base import Representation
from tore_core.representations.decay import DECAY, fade
from tore_core.representations.window import Window

DECAYS = 10


class Lif(Representation):
    """`(H, W)`: the potential of a leaky integrate-and-fire neuron that never fires, over the last ten decays."""

    name = "lif"
    title = "Leaky integrator (LIF)"
    help = "Each pixel adds its ON events and subtracts its OFF events, and the sum leaks away."
    parameters = (DECAY,)
    signed = True
    unit = "events"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return Reach(DECAYS * self.values["decay"])

    def _fill(self, t: int, out: np.ndarray) -> None:
        out.fill(0)
        decay = self.values["decay"]
        for run in Window.lasting(self.recording, t, self.reach.back).runs(1 << 16):
            weights = np.empty(len(run), np.float32)
            fade(run.t, (0,), t, decay, weights)
            _integrate(run.x, run.y, run.p, weights, out)


@njit(nogil=True, cache=True)
def _integrate(x: np.ndarray, y: np.ndarray, p: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    signs = np.array([-1, 1], np.float32)
    for i in range(len(x)):
        out[y[i], x[i]] += signs[p[i]] * weights[i]
