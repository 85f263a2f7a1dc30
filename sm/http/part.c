/* How the HTTP server is joined to the manager. */
#include "sm/part.h"

extern const struct part http_part;
const struct part http_part = { 0 };
