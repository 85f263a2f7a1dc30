/* /metrics, in Prometheus's text format. */
#ifndef SM_API_HTTP_METRICS_H
#define SM_API_HTTP_METRICS_H

#include "sm/api/http/server.h"

extern const struct http_stream metrics_stream;

/* metrics_daemon.c: the weft_* families that are not about one port. */
void metrics_write_daemon(struct api *api, struct evbuffer *out);

void metrics_write_heading(struct evbuffer *out, const char *name, const char *type,
			   const char *help);

#endif
