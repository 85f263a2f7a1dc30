/*
 * Where a command gets its fabric: from a scan through a local port, from weftd's database or from
 * a topology file; and the flags that say which.
 */
#ifndef DIAG_SOURCE_H
#define DIAG_SOURCE_H

#include "diag/command.h"
#include "mad/session.h"

#define SOURCE_LONGEST_TIMEOUT_MS 600000

/* Start it zeroed, and end with source_close(). */
struct source {
	const char *from;     /* a database, its folder or a topology file; NULL to scan */
	const char *name_map; /* NULL for the usual file, if there is one */
	struct port_wish wish;
	unsigned timeout_ms; /* 0 for the default */
	uint64_t m_key;
	bool quiet; /* the command reports silent nodes itself */

	/* After source_fabric(). */
	struct fabric *fabric;
	bool scanned;

	/* After that, or source_read_names(); NULL if there is no map. */
	struct name_map *names;

	/* Private. */
	struct mad_session *session;
	bool names_read;
};

/* A command's own long flags count from FLAG_AFTER_SOURCE. */
enum {
	FLAG_FROM = FLAG_OWN,
	FLAG_NAME_MAP,
	FLAG_AFTER_SOURCE
};

/* A command offers any of these three groups. */
#define PORT_LETTERS "C:P:t:y:"
#define PORT_FLAGS                                                                        \
	{ "Ca", required_argument, NULL, 'C' }, { "Port", required_argument, NULL, 'P' }, \
		{ "timeout", required_argument, NULL, 't' },                              \
	{                                                                                 \
		"m_key", required_argument, NULL, 'y'                                     \
	}
#define PORT_HELP                                                 \
	"  -C, --Ca NAME           the local device to use\n"     \
	"  -P, --Port N            its port\n"                    \
	"  -t, --timeout MS        how long to wait for a node\n" \
	"  -y, --m_key KEY         the M_Key to send\n"

#define FROM_FLAG                                          \
	{                                                  \
		"from", required_argument, NULL, FLAG_FROM \
	}
#define FROM_HELP "  --from PATH             read fabric.db, its folder or a topology file\n"

#define NAME_MAP_FLAG                                                   \
	{                                                               \
		"node-name-map", required_argument, NULL, FLAG_NAME_MAP \
	}
#define NAME_MAP_HELP "  --node-name-map FILE    names to show instead of descriptions\n"

/* Takes the flag that command_next_flag() returned, if it is one of the above. */
bool source_take_flag(const struct invocation *call, struct source *source, int code);

/*
 * Loads or scans at the first call; the model lasts until source_close(). A scan shows its progress
 * on a terminal and warns of each silent node. To make weftd's database the default, set from to
 * state_dir_find() first.
 */
struct fabric *source_fabric(const struct invocation *call, struct source *source,
			     struct error *err);

/* Opens the local port at the first call. */
struct mad_session *source_session(const struct invocation *call, struct source *source,
				   struct error *err);

/* Names a node that the command has read itself, after source_session(), by the node-name map. */
void source_rename(const struct source *source, struct node *node);

/* For a fabric that the command has loaded itself: reads the map once, and applies it. */
void source_read_names(const struct invocation *call, struct source *source);
void source_rename_all(const struct source *source, struct fabric *fabric);

void source_close(struct source *source);

#endif
