"""Turns spec/ into headers and entry points."""
