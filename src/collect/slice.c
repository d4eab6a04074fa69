#include "collect/slice.h"
