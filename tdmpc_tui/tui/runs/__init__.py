"""Finding and following runs, and the table that lists them."""
