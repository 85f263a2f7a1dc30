/* How the performance manager is joined to the manager. */
#include "sm/part.h"

const struct part perf_part = { 0 };
