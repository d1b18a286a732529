"""The values that arcspan reads, fills in and writes. They need no NumPy."""
