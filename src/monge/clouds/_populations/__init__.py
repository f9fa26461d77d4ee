"""Samples of cells as the shares that they have in each population."""
