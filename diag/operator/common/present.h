/*
 * The fabric as it is now. A master weftd knows it already and tells any user; without one it takes
 * a scan, and so access to a device.
 */
#ifndef DIAG_OPERATOR_COMMON_PRESENT_H
#define DIAG_OPERATOR_COMMON_PRESENT_H

#include <sqlite3.h>

#include "diag/source.h"

enum provenance {
	FROM_DAEMON,
	FROM_SCAN,
	FROM_FILE, /* or from the database of a daemon that is not master, or not running */
};

/* Start it zeroed, and end with present_close(). */
struct present {
	struct source source;
	bool live;	   /* scan even if weftd runs */
	size_t scan_up_to; /* links: scan a fabric as small as this if a device can be opened */
	bool needs_truth;  /* what a stopped daemon left will not do */

	struct fabric *fabric;
	size_t num_absent; /* the last nodes of the fabric, which were added to it */
	enum provenance provenance;
	json_t *status;	  /* weftd's, if one runs on this fabric */
	bool scan_failed; /* though a device could be opened, so weftd's view stands in */
};

enum {
	FLAG_LIVE = FLAG_AFTER_SOURCE,
	FLAG_AFTER_PRESENT
};

#define PRESENT_FLAGS { "live", no_argument, NULL, FLAG_LIVE }, NAME_MAP_FLAG, PORT_FLAGS
#define PRESENT_HELP \
	"  --live                  scan the fabric even if weftd runs\n" NAME_MAP_HELP PORT_HELP

bool present_take_flag(const struct invocation *call, struct present *present, int code);

/* Fills the last four members, and prepares the wording. Returns 0 or -1. */
int present_load(const struct invocation *call, struct present *present, struct error *err);

/* Whether a weftd runs that follows every change: the master, or an observer. */
bool present_is_monitored(const struct present *present);

void present_close(struct present *present);

/* weftd's status, once it has had a moment to store what has just happened; NULL if none runs. */
json_t *present_ask_status(const struct invocation *call);

/* The state folder's database, or NULL. */
sqlite3 *present_open_database(const struct invocation *call, struct error *err);

/*
 * Adds the adapters that weftd knows but that are away: on their last switch port, or with no cable
 * if that switch is away too. One whose port has another cable now has been replaced, and is left
 * out. Returns how many it has added.
 */
size_t present_add_absent_hosts(const struct invocation *call, struct present *present);

/* A new model of the fabric at @time_ms, from the database's history; or NULL. */
struct fabric *past_load(const struct invocation *call, int64_t time_ms, struct error *err);

#endif
