#include "profile/packed.h"
