"""Two-player games from OpenSpiel."""
