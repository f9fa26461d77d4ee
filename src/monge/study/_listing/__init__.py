"""Which clouds a source holds, and what is known about each, before any is read."""
