#include "flight/ring.h"
