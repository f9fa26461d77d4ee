"""Files that hold one cloud: meshes, cytometry files, images and tables of points."""
