"""The original projects' experiments, run again beside our best."""
