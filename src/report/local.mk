# Text reports.
