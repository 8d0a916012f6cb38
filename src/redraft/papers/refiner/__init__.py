"""REFINER (Paul et al. 2023): steps, trained critics and generators, and their training.

No other package imports this one, but for the command `train`. It joins through the registries.
"""
