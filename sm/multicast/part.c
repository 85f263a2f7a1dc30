/* How multicast is joined to the manager. */
#include "sm/part.h"

const struct part multicast_part = { 0 };
