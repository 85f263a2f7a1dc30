/* The SA's state, and the directory of end ports by which all of it is found. */
#ifndef SM_SA_PRIVATE_H
#define SM_SA_PRIVATE_H

#include <sys/queue.h>

#include "sm/multicast/multicast.h"
#include "sm/sa/sa.h"
#include "sm/sa/slots.h"
#include "sm/unicast/routes.h"

#define CACHE_LINE 64

/* Rate codes from here on came with 2x links and HDR, and older ports do not know them. */
#define FIRST_NEW_RATE 19

struct capacity {
	unsigned mtu; /* a code */
	unsigned mbps;
};

/*
 * An end port that is in the subnet, or that has registered something. A path costs little but
 * cache misses, so all that it usually needs is copied into the first line.
 */
struct sa_port {
	_Alignas(CACHE_LINE) uint64_t guid;
	struct port *port; /* NULL while it is not in the model */
	uint16_t lid;
	uint8_t lmc;
	bool is_virtual;
	bool in_service;	 /* as subscribers have been told */
	uint64_t full_member_at; /* see sa_is_full_member() */
	/* route_map.c keeps these four. They hold while map_serial is its map's; 0 never is. */
	unsigned map_serial;
	int32_t end; /* in the graph */
	struct capacity capacity;
	uint16_t capabilities2;
	struct attachment attachment; /* where its members are counted */
	LIST_HEAD(, member) members;
	LIST_HEAD(, service) services;
	LIST_HEAD(, subscription) subscriptions;
	unsigned num_members, num_receiving, num_services, num_subscriptions;
	uint64_t tables_paid_until; /* see query.c */
	/* Of a path from the inherited model: it is at one end, or has been given one. */
	bool is_inherited_end, has_inherited_path;
	struct aliases *aliases;
	struct log_limit complaints;
};

struct sa {
	struct guid_map refusals; /* refusals.c has these two */
	uint64_t refusals_weeded_at;
	struct core *core;
	struct subnet *subnet;
	struct ports *port_setup;
	struct routes *routes;
	struct multicast *multicast;
	sa_manager_list *list_managers;
	void *managers_arg;
	bool open;		  /* the directory matches a whole discovery by the one master */
	bool has_vls;		  /* the last routing had, which keeps all groups on SL 0 */
	struct fabric *inherited; /* what the directory is bound to while it is not open; or NULL */
	struct guid_map ports, by_alias;
	struct sa_port **by_lid;
	unsigned top_lid;
	uint64_t first_router; /* the lowest port GUID of any */

	struct slots groups, services, subscriptions;
	void *groups_by_mgid, *services_by_id; /* trees of tsearch() */
	struct mlid *mlids;
	size_t num_mlids, mlids_capacity;
	size_t groups_without_mlid; /* of those that the partitions list */
	struct service_record own_service;
	unsigned alias_smps;
	uint64_t pkeys_seen;
	uint64_t nodes_cursor, lids_cursor, pkeys_cursor; /* see subnet_touched() */

	struct server *server;
	struct askers *askers;
	struct route_map *map;
	struct reports *reports;
	struct reregistration
		*reregistration; /* NULL while the stored state is loaded or dropped */
	struct gmp_client *client;

	uint64_t changes, changes_saved, next_save;
	struct timer save;
	struct sa_counters counters;
	uint64_t complaints_paid_until[SA_RECORD_KINDS + 1]; /* the last is for unknown kinds */
	struct log_limit strangers;
};

/* directory.c */
void directory_start(struct sa *sa);
void directory_stop(struct sa *sa);
/* Enters the model's end ports, and drops the registrations of those that have been down. */
void directory_update(struct sa *sa);
/* Makes @entry stand for @port, with the LIDs of @record. */
void directory_bind(struct sa *sa, struct sa_port *entry, struct port *port,
		    const struct lid_record *record);
/* Lets go of the model, and keeps everything that is registered. */
void directory_close(struct sa *sa);
/* Drops everything that ports have registered. */
void directory_clear(struct sa *sa);
void directory_note_active(struct sa *sa, const struct port *port);
/* With @is_down its link is known to have gone down, so it will register anew. */
void directory_note_gone(struct sa *sa, const struct port *port, bool is_down);
/* Drops what was registered by ports that have been away for long. */
void directory_expire(struct sa *sa);
/* The entry for a port GUID, which must not be zero; made if need be. */
struct sa_port *directory_entry(struct sa *sa, uint64_t guid);

/* These find only ports that are in the subnet. A GUID or a GID may be an alias. */
struct sa_port *sa_find_port(const struct sa *sa, const struct port *port);
struct sa_port *sa_find_guid(const struct sa *sa, uint64_t guid);
struct sa_port *sa_find_gid(const struct sa *sa, struct gid gid);

/* Of the default partition, as most ports of most subnets are. Quicker than asking pkeys.h. */
bool sa_is_full_member(const struct sa *sa, struct sa_port *port);

static inline struct sa_port *sa_find_lid(const struct sa *sa, unsigned lid)
{
	return lid <= sa->top_lid ? sa->by_lid[lid] : NULL;
}

/* The model that the directory's ports are in. */
static inline const struct fabric *sa_fabric(const struct sa *sa)
{
	return sa->inherited ? sa->inherited : subnet_fabric(sa->subnet);
}

static inline struct gid sa_gid(const struct sa *sa, uint64_t guid)
{
	return (struct gid){ sa->core->policy->subnet_prefix, guid };
}

static inline bool sa_is_local(const struct sa *sa, struct gid gid)
{
	return gid.prefix == sa->core->policy->subnet_prefix || gid.prefix == GID_LOCAL_PREFIX;
}

/*
 * inherited.c: does nothing if there is no such model. Hosts that have had a path from it will be
 * told to ask again, unless the subnet's model @is_managed and agrees.
 */
void inherited_release(struct sa *sa, bool is_managed);

/* askers.c */
struct askers *askers_create(struct core *core);
void askers_destroy(struct askers *askers);
void askers_note(struct askers *askers, unsigned lid);

/* paths.c: the code of the highest rate up to @mbps that the settings allow in a record. */
unsigned sa_allowed_rate(const struct sm_config *config, unsigned mbps);

/* reregistration.c */
/* Paths that hosts have cached may be wrong now, for this reason. All hosts will ask again. */
void sa_outdate_paths(struct sa *sa, const char *why);

/* A switch has been found to forward @mlid to this end port. */
void sa_note_branch(struct sa *sa, const struct port *end, unsigned mlid);

/* state.c */
void state_start(struct sa *sa);
/* Puts it into the store for the last time. */
void state_stop(struct sa *sa);
/* Something that is stored and copied has changed. */
void state_changed(struct sa *sa);

/* server.c */
struct server *server_create(struct sa *sa);
void server_destroy(struct server *server);
/* Requests that had to wait may have an answer now. */
void server_wake(struct server *server);

#endif
