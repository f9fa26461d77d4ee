"""The convex programs behind conductances and Beckmann distances, and their solvers."""
