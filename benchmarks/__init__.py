"""ipss-bench beside LensKit, Surprise and similaripy: `python -m benchmarks.speed` and `.accuracy`."""
