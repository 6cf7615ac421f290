"""`tdmpc tune`: a search for settings, whose trials are ordinary runs."""
