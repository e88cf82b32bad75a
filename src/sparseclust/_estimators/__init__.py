"""Signatures, parameter checks and fitted attributes."""
