"""Simulated and public data sets. Import each from its own module."""
