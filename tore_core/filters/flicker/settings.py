"""The frequencies that are looked for. The filter names them without loading a kernel."""

from tore_core.parameters import Number

LOWEST, HIGHEST = 2.0, 10_000.0  # Hz
FREQUENCY = Number("frequency", "Frequency", 0.0, "The light's frequency in Hz; 0 to find it.", 0, HIGHEST)
