/* How the SA is joined to the manager. */
#include "sm/part.h"

const struct part sa_part = { 0 };
