"""MuZero: planning by tree search in a learned model."""
