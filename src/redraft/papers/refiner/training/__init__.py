"""Trains REFINER's critic and generator."""
