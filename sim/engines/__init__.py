"""The engines, which run a job and yield its chunks in order: `central`, `local`, and `ray` in `actors`."""
