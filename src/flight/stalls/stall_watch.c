#include "flight/stalls/stall_watch.h"
