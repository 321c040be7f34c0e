"""What a reconstruction can be made from. Naming the choices imports no kernel."""

from tore_core.parameters import Choice, Duration

USING = Choice(
    "using",
    "Made from",
    "past",
    "What the picture is made from: earlier events alone, the events on both sides of its time, or the camera's "
    "frames with the events between them.",
    {"past": "Earlier events", "events": "Events on both sides", "frames": "Frames and events"},
)
FOR_VIDEO = "events"  # the default of panels and of video; `USING.default` is that of Python and of scores
WORDS = {name: title.lower() for name, title in USING.choices.items()}
SHIPPED = {"past": "reconstruct", "events": "reconstruct_events"}  # the network of each source that has one
EXPOSURE = Duration(
    "exposure",
    "Exposure",
    None,
    "How long each camera frame was exposed. By default it is what the file says, or else is found from the events.",
    0,
    10**7,
)
