"""Tables: labels, catalogues, edges, and the cells of many samples."""
