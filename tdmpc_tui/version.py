"""The one place that names the version. Packaging reads it from here."""

__version__ = "0.2.0.dev0"

# The libraries whose versions can decide a run's result.
LIBRARIES = ("torch", "numpy", "mujoco", "dm_control", "gymnasium")
