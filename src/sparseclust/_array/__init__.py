"""Devices and small array operations. No other package names torch or CuPy."""
