/* The fabric map: its page, and the JSON routes that docs/map.md describes. */
#ifndef SM_API_HTTP_MAP_H
#define SM_API_HTTP_MAP_H

#include "sm/api/http/server.h"

/* map_live.c: from the model. */
void map_serve_status(struct api *api, struct exchange *exchange);
void map_serve_top(struct api *api, struct exchange *exchange);
void map_serve_fabric(struct api *api, struct exchange *exchange);
void map_serve_node(struct api *api, struct exchange *exchange);
void map_serve_path(struct api *api, struct exchange *exchange);

/* map_past.c: from the database. */
void map_serve_events(struct api *api, struct exchange *exchange);
void map_serve_lost(struct api *api, struct exchange *exchange);
void map_serve_history(struct api *api, struct exchange *exchange);

/* A file of sm/api/http/page/. */
struct page_file {
	const char *name; /* NULL ends the table */
	const unsigned char *data;
	size_t size;
};

/* Written by scripts/embed. */
extern const struct page_file page_files[];

#endif
