"""Demonstrations: writing Minari data sets, and learning from them."""
