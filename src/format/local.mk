# File formats: a registry, and one file per reader or writer.
