"""Curves drawn in braille, at any size."""
