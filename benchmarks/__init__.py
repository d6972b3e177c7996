"""Measurements of speed, memory and grading quality. Run one with `python -m benchmarks.NAME`."""
