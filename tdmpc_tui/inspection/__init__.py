"""Looking into an agent: what it expected at each decision, and whether its training is sound."""
