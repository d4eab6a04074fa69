# Modules, and the way from an address to its names.
