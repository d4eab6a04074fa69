# The profile: the model that every source fills and every output reads.
