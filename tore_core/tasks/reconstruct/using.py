"""What a reconstruction can be made from. Naming the choices imports no kernel."""

from tore_core.parameters import Choice, Duration

USING = Choice(
    "using",
    "Using",
    "past",
    "What the picture is made from: earlier events alone, or the camera's frames with the events between them.",
    {"past": "Earlier events", "frames": "Frames and events"},
)
EXPOSURE = Duration(
    "exposure",
    "Exposure",
    None,
    "How long each camera frame was exposed. By default it is what the file says, or else is found from the events.",
    0,
    10**7,
)
