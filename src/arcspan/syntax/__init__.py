"""The values that arcspan reads, fills in and writes. Standard library only."""
