#include "profile/join.h"
