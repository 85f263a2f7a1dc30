/*
 * Subnet administration, as the rest of the daemon sees it. Within this folder:
 *
 *   server.c -> query.c -> one record_kind      queues; checks and replies; the records
 *   directory.c                                 the ports, and what each has registered
 *   inherited.c, askers.c                       answering at once after a takeover
 *   state.c                                     all that, for the database and for a standby
 */
#ifndef SM_SA_SA_H
#define SM_SA_SA_H

#include "fabric/fabric.h"
#include "mad/gmp.h"
#include "mad/sa_records.h"
#include "sm/multicast/multicast.h"

struct member_record;

#define SA_RECORD_KINDS 19

/* Bucket n counts the replies that took at most 10^(n + 1) microseconds; the last, the rest. */
#define SA_LATENCY_BUCKETS 7

struct sa_counters {
	uint64_t requests;
	uint64_t refused; /* answered with an error other than "no records" */
	uint64_t no_records;
	uint64_t dropped; /* not answered: a full queue, a wrong key, an unknown requester */
	uint64_t by_kind[SA_RECORD_KINDS]; /* of those answered; see sa_kind_name() */
	uint64_t latency[SA_LATENCY_BUCKETS];
	uint64_t latency_sum_ns, slowest_ns; /* from arrival to reply */
	uint64_t reports, reports_lost;
	/* As things stand. */
	size_t queued, groups, members, mlids, services, subscriptions, aliases;
};

struct sa *sa_create(struct core *core, struct subnet *subnet, struct ports *ports,
		     struct routes *routes, struct multicast *multicast);
void sa_destroy(struct sa *sa);

/* Sets *@others to the SMInfo of the other managers, without keys. Returns their number. */
typedef size_t sa_manager_list(void *arg, const struct sm_info **others);
void sa_set_managers(struct sa *sa, sa_manager_list *list, void *arg);

const struct sa_counters *sa_counters(const struct sa *sa);

/* Such as "PathRecord". */
const char *sa_kind_name(size_t kind);

/* The one client of class 0x03, which lasts from the SA's start to its stop. It never retries. */
struct gmp_client *sa_client(const struct sa *sa);

/*
 * Offers one service on the manager's own port, to those who ask for @id. It is neither stored nor
 * copied, and no host can register that ID.
 */
void sa_offer_service(struct sa *sa, uint64_t id, const char *name);

/* A new array of IPoIB's broadcast groups. Those that have members have a join_state. */
size_t sa_list_broadcast_groups(const struct sa *sa, struct member_record **records);

/*
 * Answers by @fabric, which it takes over, until this master manages a model of its own. That
 * covers paths between two named ports, and joins. Whatever fails by it, or is of another kind,
 * waits. See pkeys_presume() for what the policy must be like.
 */
void sa_inherit(struct sa *sa, struct fabric *fabric);
/* Ends that early. Hosts that have had a path will be told to ask again. */
void sa_disinherit(struct sa *sa);
/* That model, or NULL. */
const struct fabric *sa_inherited(const struct sa *sa);
/* The LID record of an end port of an old model; NULL unless it is in use and as the record says.
 */
const struct lid_record *sa_confirm_inherited(const struct subnet *subnet, const struct port *end);

/* Whether this base LID has asked this master or the last for a path, in the last minute or two. */
bool sa_was_asked_by(const struct sa *sa, unsigned lid);

/* The records of a GetTableResp. */
struct sa_table {
	uint16_t attribute;
	const void *records;
	size_t count, stride;
};

/*
 * Replaces all state by what another SA gave a trusted requester: tables of MCMemberRecords,
 * ServiceRecords, InformInfoRecords and GUIDInfoRecords. Only while this manager is not writing.
 */
void sa_adopt(struct sa *sa, const struct sa_table *tables, size_t num_tables);

#endif
