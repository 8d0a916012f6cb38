"""Runs a job's model calls and checks on the workers of a Dask cluster."""
