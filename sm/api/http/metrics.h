/* /metrics, in Prometheus's text format. */
#ifndef SM_API_HTTP_METRICS_H
#define SM_API_HTTP_METRICS_H

#include "sm/api/http/server.h"

/* All of them; and those that do not grow with the fabric. */
extern const struct http_stream metrics_stream, metrics_summary_stream;

/* metrics_daemon.c: the weft_* families that are not about one port. */
void metrics_write_daemon(struct api *api, struct evbuffer *out);

/* metrics_findings.c */
void metrics_write_findings(const struct api *api, struct evbuffer *out);

struct label_value {
	char text[2 * sizeof(struct label)];
};

/* Names are printable already, so only quotes and backslashes are left. A long text is cut. */
struct label_value metrics_escape(const char *name);

void metrics_write_heading(struct evbuffer *out, const char *name, const char *type,
			   const char *help);

#endif
