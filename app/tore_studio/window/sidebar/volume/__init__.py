"""K, τ and τ′ in the side bar: their sliders, the ages under them, and the suggestion."""
