"""Stopping, resuming, deleting, evaluating and filming runs."""
