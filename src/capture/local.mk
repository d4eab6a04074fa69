# Cores, bundles, launching a command, and remote targets.
