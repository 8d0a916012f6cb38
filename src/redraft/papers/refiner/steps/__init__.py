"""REFINER's kinds of steps: how each is parsed, how it goes wrong, and how that is said."""
