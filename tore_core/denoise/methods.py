"""The table of denoising methods."""

from tore_core.denoise.classical import Baf, Fsae, HotPixels, Inceptive, InceptiveAndTrailing, Refractory, Stcf
from tore_core.denoise.learned import Cnn, Fast
from tore_core.denoise.scorer import Scorer
from tore_core.parameters import Choice, Number

METHODS: dict[str, type[Scorer]] = {
    "fast": Fast,
    "cnn": Cnn,
    "baf": Baf,
    "stcf": Stcf,
    "fsae": Fsae,
    "ie": Inceptive,
    "ie+te": InceptiveAndTrailing,
    "refractory": Refractory,
    "hot": HotPixels,
}

METHOD = Choice("method", "Method", "fast", "how events are scored", {name: m.label for name, m in METHODS.items()})
THRESHOLD = Number("threshold", "Threshold", 0.5, "events that score this much or more are kept", 0, 1)
