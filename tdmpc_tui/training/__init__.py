"""The one training loop, with its evaluation, checkpoints and videos."""
