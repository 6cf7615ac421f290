"""The run folder, and starting and stopping the runs in it. Nothing here imports torch."""
