"""From seeds to statistics, tables and plots. Only `plots` imports matplotlib."""
