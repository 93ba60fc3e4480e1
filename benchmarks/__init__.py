"""Commands that measure nearbit. Run each as `python -m benchmarks.NAME`."""
