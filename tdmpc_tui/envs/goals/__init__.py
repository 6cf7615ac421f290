"""Tasks with no reward, in which an agent is judged by the poses that it can reach."""
