"""Measurements of speed, memory and learning. `python -m benchmarks` lists them."""
