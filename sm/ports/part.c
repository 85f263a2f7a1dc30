/* How port set-up is joined to the manager. */
#include "sm/part.h"

const struct part ports_part = { 0 };
