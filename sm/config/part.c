/* How the configuration is joined to the manager. */
#include "sm/part.h"

const struct part config_part = { 0 };
