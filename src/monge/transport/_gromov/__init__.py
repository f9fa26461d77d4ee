"""Gromov–Wasserstein transport, as a sequence of ordinary problems for the engine."""
