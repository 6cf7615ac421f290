"""Stopping, resuming, deleting, evaluating and rendering runs."""
