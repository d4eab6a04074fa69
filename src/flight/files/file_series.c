#include "flight/files/file_series.h"
