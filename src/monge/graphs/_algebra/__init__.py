"""Systems and eigenvectors of a graph's Laplacian."""
