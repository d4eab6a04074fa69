# Readers of other tools' text, and of perf.data.
