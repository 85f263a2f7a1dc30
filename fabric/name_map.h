/* An ib-node-name-map file: the operator's names for nodes, by node GUID. */
#ifndef FABRIC_NAME_MAP_H
#define FABRIC_NAME_MAP_H

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

struct name_map;
struct report;

/* Each gives NULL if it has added errors to @report. */
struct name_map *name_map_read(const char *path, struct report *report);
struct name_map *name_map_parse(const char *name, const char *text, struct report *report);
void name_map_free(struct name_map *map);

/*
 * For commands: the file that @flag names, else the map that weftd uses, else the system's.
 * NULL if there is none. Bad lines and unreadable files are only warnings.
 */
struct name_map *name_map_find(const char *flag, const char *state_dir);

/* Leaves a copy in the state folder for name_map_find(); a NULL @map removes it. */
int name_map_publish(const struct name_map *map, const char *state_dir, struct error *err);

/* Writes one line of such a file. @name must be printable, and is cut if it is too long. */
void name_map_write_entry(FILE *out, uint64_t node_guid, const char *name);

/* These take a NULL map too. NULL if the node is not in it. */
const char *name_map_get(const struct name_map *map, uint64_t node_guid);

/* The node GUID of each entry in turn, then 0; *@cursor starts at 0. */
uint64_t name_map_next(const struct name_map *map, size_t *cursor);

/* What was read. */
const char *name_map_text(const struct name_map *map);

/* Equal for maps that give the same names. */
uint64_t name_map_digest(const struct name_map *map);

/* Sets node->name from the map, or else from its description. Returns whether it changed. */
bool name_map_apply(const struct name_map *map, struct node *node);

#endif
