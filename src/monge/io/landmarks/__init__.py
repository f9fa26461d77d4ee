"""Landmarks in tables, TPS files and the files of 3D Slicer."""
