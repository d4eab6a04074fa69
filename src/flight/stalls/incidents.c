#include "flight/stalls/incidents.h"
