/* Chooses between weftd's database and a scan, and reads the past. */
#include "diag/operator/common/present.h"

#include <string.h>
#include <time.h>

#include "db/file.h"
#include "db/history.h"
#include "db/rows.h"
#include "diag/daemon.h"
#include "fabric/health/wording.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/state_dir.h"
#include "util/when.h"

/* Someone who has just moved a cable wants to see that, so a busy daemon gets a moment. */
#define CATCH_UP_TIME (600 * NS_PER_MS)
#define POLL_INTERVAL (20 * NS_PER_MS)

bool present_take_flag(const struct invocation *call, struct present *present, int code)
{
	present->live |= code == FLAG_LIVE;
	return code == FLAG_LIVE || source_take_flag(call, &present->source, code);
}

static bool has_trouble_storing(const json_t *status)
{
	return member_text(json_object_get(status, "database"), "trouble").text[0];
}

static bool is_caught_up(const json_t *status)
{
	return json_flag_of(status, "settled") &&
	       json_flag_of(json_object_get(status, "database"), "current");
}

json_t *present_ask_status(const struct invocation *call)
{
	uint64_t deadline = monotonic_ns() + CATCH_UP_TIME;
	struct error unused;

	for (;;) {
		json_t *status = daemon_ask(call, STATE_STATUS_SOCKET, "status", &unused);

		if (!status || is_caught_up(status) || has_trouble_storing(status) ||
		    monotonic_ns() > deadline)
			return status;
		json_decref(status);
		nanosleep(&(struct timespec){ .tv_nsec = POLL_INTERVAL }, NULL);
	}
}

static uint64_t daemon_port_guid(const struct present *present)
{
	return strtoull(member_text(present->status, "guid").text, NULL, 16);
}

/* A machine may have ports on several subnets: unless told otherwise, use the daemon's. */
static void prefer_daemon_port(struct present *present)
{
	struct port_wish *wish = &present->source.wish;
	struct port_wish daemon = { .guid = daemon_port_guid(present) };
	struct port_choice choice;
	struct error unused;

	if (daemon.guid && !wish->device && !wish->num &&
	    !local_port_find(&daemon, &choice, &unused))
		*wish = daemon;
}

static bool load(const struct invocation *call, struct present *present, const char *from,
		 enum provenance provenance, struct error *err)
{
	present->source.from = from;
	present->provenance = provenance;
	present->fabric = source_fabric(call, &present->source, err);
	return present->fabric;
}

static void load_without_master(const struct invocation *call, struct present *present,
				struct error *err)
{
	const char *dir = state_dir_find(call->state_dir);
	const char *why = !present->status ?
				  "no weftd runs" :
			  has_trouble_storing(present->status) ?
				  "weftd cannot write its database" :
			  present_is_monitored(present) ?
				  "weftd cannot read the fabric, as weft status explains" :
				  "weftd is not the master";
	struct error unused;

	if (load(call, present, NULL, FROM_SCAN, err) || present->live)
		return;
	if ((present->status || !present->needs_truth) &&
	    load(call, present, dir, FROM_FILE, &unused))
		log_warning(
			"this is the fabric as last stored in %s, because %s and a scan failed (%s)",
			dir, why, err->text);
	else
		error_format(err, "%s (state folder %s), and a scan failed: %s", why, dir,
			     err->text);
}

static bool scan_if_small(const struct invocation *call, struct present *present)
{
	size_t links = json_number_of(json_object_get(present->status, "fabric"), "links");
	struct error err;

	if (!present->scan_up_to || links > present->scan_up_to || !present->source.wish.guid)
		return false;
	if (load(call, present, NULL, FROM_SCAN, &err))
		return true;
	/* To have no device is the usual lot of a user, but one that does not answer is news. */
	present->scan_failed = present->source.session;
	if (present->scan_failed)
		log_warning("a scan failed: %s; this is the fabric as weftd knows it", err.text);
	return false;
}

bool present_is_monitored(const struct present *present)
{
	const char *state = json_text_of(present->status, "state");

	return !strcmp(state, "master") || !strcmp(state, "observer");
}

static bool load_with_master(const struct invocation *call, struct present *present,
			     struct error *err)
{
	if (present->live || has_trouble_storing(present->status) || !present_is_monitored(present))
		return false;
	return scan_if_small(call, present) ||
	       load(call, present, state_dir_find(call->state_dir), FROM_DAEMON, err);
}

int present_load(const struct invocation *call, struct present *present, struct error *err)
{
	const struct port_wish *wish = &present->source.wish;

	if (present->source.from && present->live)
		command_usage_error(call, "--from and --live exclude each other");
	present->source.quiet = true;
	present->live |= wish->device || wish->num;
	if (present->source.from) {
		load(call, present, present->source.from, FROM_FILE, err);
	} else {
		present->status = present_ask_status(call);
		prefer_daemon_port(present);
		if (!load_with_master(call, present, err))
			load_without_master(call, present, err);
	}
	if (!present->fabric)
		return -1;
	if (present->source.m_key && present->provenance == FROM_DAEMON && !present->scan_failed)
		log_warning(
			"the M_Key given with -y was not tried: this is the fabric as weftd knows it, and --live scans with the key");
	if (present->provenance == FROM_SCAN &&
	    !fabric_find_port(present->fabric, daemon_port_guid(present))) {
		json_decref(present->status);
		present->status = NULL;
	}
	wording_prepare(present->fabric);
	return 0;
}

void present_close(struct present *present)
{
	/* A scan must get back the model that it made. */
	while (present->num_absent--)
		fabric_remove_node(present->fabric,
				   present->fabric->nodes[present->fabric->num_nodes - 1]);
	source_close(&present->source);
	json_decref(present->status);
}

sqlite3 *present_open_database(const struct invocation *call, struct error *err)
{
	char *path = xasprintf("%s/" STATE_DATABASE, state_dir_find(call->state_dir));
	sqlite3 *db = db_open_for_reading(path, err);

	free(path);
	return db;
}

static bool add_absent_host(struct fabric *fabric, const struct lid_record *record,
			    bool is_own_fabric)
{
	struct node *sw = fabric_find_node(fabric, record->switch_guid), *host;
	const struct port *known = fabric_find_port(fabric, record->port_guid);

	if (!record->switch_guid || record->is_aggregation || (known && known->peer) ||
	    fabric_find_node(fabric, record->port_guid) ||
	    (sw ? record->switch_port > sw->num_ports || sw->ports[record->switch_port].peer :
		  !is_own_fabric))
		return false;
	host = fabric_add_node(fabric, record->port_guid, NODE_CA, 1);
	node_set_description(host, record->name);
	if (sw)
		port_link(&host->ports[1], &sw->ports[record->switch_port]);
	return true;
}

size_t present_add_absent_hosts(const struct invocation *call, struct present *present)
{
	struct error unused;
	sqlite3 *db = present_open_database(call, &unused);
	struct lid_record *records = NULL;
	size_t count = 0, added = 0;

	/* Of two that had one port, the one that left last has it. */
	if (db && !lids_read(db, &records, &count))
		while (count)
			added += add_absent_host(present->fabric, &records[--count],
						 present->provenance != FROM_SCAN);
	free(records);
	sqlite3_close(db);
	return present->num_absent = added;
}

static int read_past(sqlite3 *db, int64_t time_ms, struct fabric *fabric, struct error *err)
{
	int64_t start = 0;
	int code = sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);

	if (!code)
		code = history_start(db, &start);
	if (!code && !start)
		return error_set(err, "there is no history yet; weftd keeps one while it runs");
	if (!code && time_ms < start)
		return error_set(
			err, "the history does not reach back to %s; the earliest time is \"%s\"",
			when_label(time_ms).text, when_label(start + 999).text);
	if (!code)
		code = history_read(db, time_ms, fabric);
	return db_judge(sqlite3_db_filename(db, "main"), code, err) == DB_OK ? 0 : -1;
}

struct fabric *past_load(const struct invocation *call, int64_t time_ms, struct error *err)
{
	sqlite3 *db = present_open_database(call, err);
	struct fabric *fabric = fabric_create();

	if (!db || read_past(db, time_ms, fabric, err)) {
		fabric_destroy(fabric);
		fabric = NULL;
	}
	sqlite3_close(db);
	if (fabric)
		wording_prepare(fabric);
	return fabric;
}
