"""Times Dunnock beside other engines. See docs/benchmarking.md."""
