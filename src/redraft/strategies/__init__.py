"""How to spend a run's calls. Start with auto.py.

A strategy does no I/O and reads no clock: a budget or deadline ends it from outside.
"""
