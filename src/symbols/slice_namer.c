#include "symbols/slice_namer.h"
