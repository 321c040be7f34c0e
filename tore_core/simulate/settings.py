"""What can be set on the simulated sensor."""

from tore_core.parameters import Duration, Integer, Number

SEED = Integer("seed", "The seed", 0, "Another seed gives other mismatch and noise.", 0, 2**32 - 1)
SENSOR_PARAMETERS = (
    Number("threshold_on", "ON threshold", 0.25, "Rise in log intensity that makes an ON event.", 0.02, 5),
    Number("threshold_off", "OFF threshold", 0.25, "Fall in log intensity that makes an OFF event.", 0.02, 5),
    Number("mismatch", "Mismatch", 0.08, "Spread of the thresholds between pixels, as a fraction.", 0, 0.5),
    Number("jitter", "Jitter", 0.1, "Largest error of a pixel's reset, as a fraction of its threshold.", 0, 0.5),
    Duration("refractory", "Refractory period", 100, "How long a pixel is blind after an event.", 0, 10**6),
    Duration("lag", "Low-pass", 300, "Time constant of the photoreceptor in bright light.", 0, 10**6),
    Number("dark_lag", "Dark lag", 3.0, "How many more time constants a black pixel takes.", 0, 100),
    Number("dark_level", "Dark level", 0.02, "Added to the intensity (0 to 1) before its logarithm.", 1e-4, 1),
    Number("leak_rate", "Leak rate", 0.05, "ON events per second that leakage causes in a still pixel.", 0, 100),
    Number("noise_rate", "Shot noise", 0.2, "Random events per second and pixel.", 0, 1000),
    Number("noise_spread", "Noise spread", 0.5, "Spread of the log of the noise rate between pixels.", 0, 3),
    Number("noise_on", "Noise ON share", 0.5, "Fraction of the shot noise that is ON.", 0, 1),
    Number("dark_noise", "Dark noise", 0.0, "Extra random events per second in a black pixel.", 0, 1000),
    Number("hot_pixels", "Hot pixels", 5e-5, "Fraction of the pixels that are hot.", 0, 0.1),
    Number("hot_rate", "Hot pixel rate", 100.0, "Typical events per second of a hot pixel.", 0, 10_000),
)
