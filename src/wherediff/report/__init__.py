"""Plots and pages, drawn from results alone."""
