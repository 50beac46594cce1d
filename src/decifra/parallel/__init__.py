"""Execution back ends: the current process, a local process pool and a Dask cluster.

This module imports nothing, because a new worker loads `worker_signals` before any slow import.
"""
