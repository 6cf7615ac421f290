"""The algorithms, as a library: no files, no printing, no simulator."""
