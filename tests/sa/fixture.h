/* One daemon on h0 of a simulated fabric, and hosts that ask it things. */
#ifndef TESTS_SA_FIXTURE_H
#define TESTS_SA_FIXTURE_H

#include <errno.h>

#include "sm/sa/sa.h"
#include "tests/sa/asker.h"
#include "tests/scenario/rig.h"

/* Component masks as Linux sends them. */
#define MASK_PATH_BY_LIDS   0x30
#define MASK_PATH_BY_GIDS   0x0c
#define MASK_BROADCAST_JOIN 0x10083
#define MASK_CREATE	    0x130c7
#define MASK_IPOIB_JOIN	    0x173f7
#define MASK_JOIN	    0x10003

#define BROADCAST ((struct gid){ 0xff12401bffff0000, 0xffffffff })
#define ANY_TRAP  0xffff

extern struct rig *rig;
extern struct daemon *master;

/* @settings is the text of a configuration file, and @partitions of that file; either may be NULL.
 */
void start_master(const char *settings, const char *partitions);
/* Makes the rig first. */
void begin(const char *fabric, const char *settings, const char *partitions);
void end(void);

/* The first end port of a node. */
struct port *port_of(const char *name);
unsigned lid_of(const char *name);
struct gid gid_of(const char *name);

/* The node's one asker, addressed to the SM that its port names now. */
struct asker *on(const char *name);

/* These return the status. With 0, they replace *@record by the reply's first, if it has one. */
int ask_path(struct asker *asker, uint8_t method, uint64_t mask, struct path_record *record);
int ask_member(struct asker *asker, uint8_t method, uint64_t mask, struct member_record *record);
int ask_service(struct asker *asker, uint8_t method, uint64_t mask, struct service_record *record);
int ask_guids(struct asker *asker, uint8_t method, uint64_t mask, struct guid_record *record);
int ask_inform(struct asker *asker, const struct inform_info *info);

/* The number of records in a table, which must not be refused. */
size_t count_records(struct asker *asker, uint16_t attribute, uint64_t mask, const void *record,
		     size_t size);

/* The path that @from gets to @to, which must exist. */
struct path_record path_between(const char *from, const char *to);

/* A group of the default partition that belongs to no protocol. */
struct gid test_group(unsigned number);

/* What rdma_cm would send to join or create a group. */
struct member_record membership(const char *name, struct gid mgid, unsigned join_state);

/* These must succeed. Joining returns the MLID. */
unsigned join(const char *name, struct gid mgid, unsigned join_state);
void leave(const char *name, struct gid mgid, unsigned join_state);

/* For a generic trap from anywhere. */
struct inform_info interest_in(unsigned trap);

/* How many Reports of @trap about @subject the asker has had. */
size_t reports_of(const struct asker *asker, unsigned trap, struct gid subject);

/* Stops or kills the master, leaves the subnet without one for 20 s, and starts it again. */
void restart_master(bool killed);

static inline unsigned copies(const char *from, unsigned mlid, const char *to)
{
	return sim_multicast_copies(port_of(from), mlid, port_of(to));
}

#endif
