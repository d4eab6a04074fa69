# Views derived from a profile: filter, group, invert, diff.
