/* The HTTP server, with the fabric map and the metrics. */
#ifndef SM_API_HTTP_HTTP_H
#define SM_API_HTTP_HTTP_H

#include "sm/api/api.h"

/* It serves only if http_address is set. @api must outlast it. */
struct http *http_create(struct api *api);
void http_destroy(struct http *http);

#endif
