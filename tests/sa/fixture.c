/* Starts the daemon, and wraps each kind of request. */
#include "tests/sa/fixture.h"

#include "util/alloc.h"

#define NOTICE_SUBJECT 16

struct rig *rig;
struct daemon *master;

/* By port GUID. */
static struct guid_map askers;

void start_master(const char *settings, const char *partitions)
{
	char *flags = xasprintf("-F %s %s%s", rig_file("weft.conf", settings ? settings : "lmc 0"),
				partitions ? "-P " : "",
				partitions ? rig_file("partitions.conf", partitions) : "");

	master = rig_start(rig, "h0", flags);
	free(flags);
	rig_converge(rig);
}

void begin(const char *fabric, const char *settings, const char *partitions)
{
	rig = rig_create(fabric, 1);
	start_master(settings, partitions);
}

void end(void)
{
	struct asker *asker;

	for (size_t cursor = 0; (asker = guid_map_next(&askers, &cursor));)
		asker_close(asker);
	guid_map_clear(&askers);
	rig_destroy(rig);
}

struct port *port_of(const char *name)
{
	return rig_port(rig, name, !node_is_switch(rig_node(rig, name)));
}

unsigned lid_of(const char *name)
{
	return port_of(name)->info.lid;
}

struct gid gid_of(const char *name)
{
	return (struct gid){ port_of(name)->info.gid_prefix, port_of(name)->guid };
}

struct asker *on(const char *name)
{
	struct port *port = port_of(name);
	struct asker *asker = guid_map_get(&askers, port->guid);

	if (!asker) {
		asker = asker_open(rig->loop, sim_open(port), true);
		guid_map_put(&askers, port->guid, asker);
	}
	asker->to.lid = port->info.sm_lid;
	asker->to.sl = port->info.sm_sl;
	return asker;
}

/* Returns whether there is a record to decode. */
static bool exchange(struct asker *asker, uint8_t method, uint16_t attribute, uint64_t mask,
		     const void *wire, size_t size)
{
	asker_call(asker, &(struct question){ method, attribute, mask, wire, size, 0 });
	return asker->count;
}

int ask_path(struct asker *asker, uint8_t method, uint64_t mask, struct path_record *record)
{
	uint8_t wire[PATH_RECORD_SIZE];

	path_record_encode(record, wire);
	if (exchange(asker, method, UMAD_SA_ATTR_PATH_REC, mask, wire, sizeof(wire)))
		path_record_decode(asker_record(asker, 0), record);
	return asker->status;
}

int ask_member(struct asker *asker, uint8_t method, uint64_t mask, struct member_record *record)
{
	uint8_t wire[MEMBER_RECORD_SIZE];

	member_record_encode(record, wire);
	if (exchange(asker, method, UMAD_SA_ATTR_MCMEMBER_REC, mask, wire, sizeof(wire)))
		member_record_decode(asker_record(asker, 0), record);
	return asker->status;
}

int ask_service(struct asker *asker, uint8_t method, uint64_t mask, struct service_record *record)
{
	uint8_t wire[SERVICE_RECORD_SIZE];

	service_record_encode(record, wire);
	if (exchange(asker, method, UMAD_SA_ATTR_SERVICE_REC, mask, wire, sizeof(wire)))
		service_record_decode(asker_record(asker, 0), record);
	return asker->status;
}

int ask_guids(struct asker *asker, uint8_t method, uint64_t mask, struct guid_record *record)
{
	uint8_t wire[GUID_RECORD_SIZE];

	guid_record_encode(record, wire);
	if (exchange(asker, method, UMAD_SA_ATTR_GUID_INFO_REC, mask, wire, sizeof(wire)))
		guid_record_decode(asker_record(asker, 0), record);
	return asker->status;
}

int ask_inform(struct asker *asker, const struct inform_info *info)
{
	uint8_t wire[INFORM_INFO_SIZE];

	inform_info_encode(info, wire);
	exchange(asker, SA_SET, UMAD_ATTR_INFORM_INFO, 0, wire, sizeof(wire));
	return asker->status;
}

size_t count_records(struct asker *asker, uint16_t attribute, uint64_t mask, const void *record,
		     size_t size)
{
	exchange(asker, SA_GET_TABLE, attribute, mask, record, size);
	if (asker->status)
		rig_fail(rig, "the table of attribute 0x%x got status 0x%x", attribute,
			 asker->status);
	return asker->count;
}

struct path_record path_between(const char *from, const char *to)
{
	struct path_record path = { .sgid = gid_of(from), .dgid = gid_of(to) };

	if (ask_path(on(from), SA_GET, MASK_PATH_BY_GIDS, &path))
		rig_fail(rig, "the path from %s to %s got status 0x%x", from, to, on(from)->status);
	return path;
}

struct gid test_group(unsigned number)
{
	return (struct gid){ 0xff12000100000000, number };
}

struct member_record membership(const char *name, struct gid mgid, unsigned join_state)
{
	return (struct member_record){ .mgid = mgid,
				       .port_gid = gid_of(name),
				       .qkey = 0xb1b,
				       .pkey = 0xffff,
				       .join_state = join_state };
}

unsigned join(const char *name, struct gid mgid, unsigned join_state)
{
	struct member_record record = membership(name, mgid, join_state);

	if (ask_member(on(name), SA_SET, MASK_CREATE, &record))
		rig_fail(rig, "the join of %s got status 0x%x", name, on(name)->status);
	return record.mlid;
}

void leave(const char *name, struct gid mgid, unsigned join_state)
{
	struct member_record record = membership(name, mgid, join_state);

	if (ask_member(on(name), SA_DELETE, MASK_JOIN, &record))
		rig_fail(rig, "the leave of %s got status 0x%x", name, on(name)->status);
}

struct inform_info interest_in(unsigned trap)
{
	return (struct inform_info){ .lid_first = 0xffff,
				     .is_generic = 1,
				     .subscribe = 1,
				     .type = 0xffff,
				     .number = trap,
				     .producer = 0xffffff };
}

size_t reports_of(const struct asker *asker, unsigned trap, struct gid subject)
{
	bool is_from_sa = trap <= UMAD_SM_MGID_DESTROYED_TRAP;
	size_t count = 0;

	for (size_t i = 0; i < MIN(asker->num_reports, ASKER_REPORTS_KEPT); i++) {
		const uint8_t *wire = asker->reports[i];
		struct notice notice;

		notice_decode(wire, &notice);
		count += notice.number == trap &&
			 gid_equal(gid_decode(wire + (is_from_sa ? NOTICE_SUBJECT : SMP_DATA_SIZE)),
				   subject);
	}
	return count;
}

void restart_master(bool killed)
{
	if (killed) {
		rig_settle(rig);
		daemon_kill(master);
	} else {
		daemon_stop(master);
	}
	rig_run(rig, 20 * NS_PER_SEC);
	daemon_start(master, NULL);
	rig_converge(rig);
}
