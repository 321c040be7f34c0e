"""How like a camera's frame a reconstruction is."""

import numpy as np

SKIPPED_FRAMES = 3  # left out of a score, as the history is still filling
SSIM_SIGMA, SSIM_RADIUS = 1.5, 5
SSIM_C1, SSIM_C2 = 0.01**2, 0.03**2


def equalise(image: np.ndarray) -> np.ndarray:
    """As scikit-image's `equalize_hist`: a bin per level for integers, and 256 interpolated bins for floats."""
    if image.dtype.kind == "u":
        return (np.cumsum(np.bincount(image.ravel())) / image.size).astype(np.float32)[image]
    counts, edges = np.histogram(image, 256)
    shares = (np.cumsum(counts) / image.size).astype(np.float32)
    place = ((image - edges[0]) / (edges[1] - edges[0]) - 0.5).clip(0, 255).astype(np.float32)
    below = np.minimum(place.astype(np.intp), 254)
    return shares[below] + (place - below.astype(np.float32)) * np.diff(shares)[below]


def compare(image: np.ndarray, frame: np.ndarray) -> tuple[float, float]:
    """(MSE, SSIM) of two H×W images, after equalising the histogram of each."""
    a, b = equalise(image), equalise(frame)
    difference = a - b
    return float(np.mean(difference * difference)), ssim(a, b)


def psnr(a: np.ndarray, b: np.ndarray) -> float:
    """In dB, for images from 0 to 1. Equal ones get 100."""
    return float(-10 * np.log10(max(np.mean((a - b) ** 2), 1e-10)))


def ssim(a: np.ndarray, b: np.ndarray) -> float:
    """NaN for images smaller than the 11×11 window."""
    if min(a.shape) <= 2 * SSIM_RADIUS:
        return float("nan")
    mean_a, mean_b, squares, product = map(_blur, (a, b, a * a + b * b, a * b))
    both, means = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    local = (both + SSIM_C1) * (2 * product - both + SSIM_C2) / ((means + SSIM_C1) * (squares - means + SSIM_C2))
    return float(local.mean())


def ssim_window() -> np.ndarray:
    weights = np.exp(-0.5 * (np.arange(-SSIM_RADIUS, SSIM_RADIUS + 1) / SSIM_SIGMA) ** 2)
    return (weights / weights.sum()).astype(np.float32)


def _blur(image: np.ndarray) -> np.ndarray:
    """The Gaussian mean wherever the whole window fits, transposed."""
    window = ssim_window()
    for _ in range(2):
        image = np.lib.stride_tricks.sliding_window_view(np.ascontiguousarray(image), len(window), axis=0)
        image = (image @ window).T
    return image
