"""Dense correspondence between surfaces or outlines, by bending one template onto each.

Outlines are surfaces here too: they lie in the plane z = 0, with their normals in that plane.
"""
