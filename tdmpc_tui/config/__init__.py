"""Presets and overrides, resolved into one validated, frozen config."""
