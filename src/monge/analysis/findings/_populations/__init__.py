"""Which populations differ between the classes, in abundance or in a marker."""
