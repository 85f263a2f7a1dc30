/* What the campaign's checks share with its faults. */
#ifndef TESTS_SCENARIO_CAMPAIGN_H
#define TESTS_SCENARIO_CAMPAIGN_H

#include "tests/config/site.h"
#include "tests/scenario/routing_watch.h"
#include "util/rng.h"

#define MAX_DAEMONS 3

/* The node that an SMP in flight is meant for. */
struct addressee {
	uint64_t tid, guid;
	bool by_master;
};

struct campaign {
	struct addressee addressees[MAX_DAEMONS][256]; /* by the serial number in the TID */
	struct rig *rig;
	struct fabric *fabric;
	struct rng rng, job_rng;
	uint16_t *lids;	       /* by node index: that of an adapter while it is Active */
	bool had_two_masters;  /* which may have given one LID to two ports */
	bool had_blind_master; /* which may have done so too */
	struct port *daemon_ports[MAX_DAEMONS];
	bool frozen[MAX_DAEMONS];
	const struct port *last_writer;
	bool may_have_lost_joins; /* a master was killed or replaced, or has misread a port */
	uint64_t *guids;	 /* by node index: what it answers with, unless it is a duplicate */
	bool went_astray;	 /* an SMP of a master, after a cable was moved under it */
	bool standby_misread;	 /* one device's PortInfo for another's */
	unsigned refused_strays; /* SMPs that reached the wrong device, and were refused by it */
	bool adapter_restarted, cables_moved, was_overwritten, had_duplicate;
	unsigned audit_period;
	unsigned has_logged_violation;
	bool has_tenants;
	uint64_t members; /* bit n % 64: the host with index n is in its tenant's partition */
};

unsigned below(struct campaign *c, unsigned bound);
bool is_host(const struct campaign *c, const struct node *node);
unsigned tenant_of(const struct node *host);
bool is_member(const struct campaign *c, const struct node *host);

/* A switch or an adapter without a daemon. */
struct node *any_node(struct campaign *c, bool is_switch);

/* With new members and keys for the tenants, if there are any. Returns weftd's flags. */
const char *write_files(struct campaign *c);

void reload_all(struct campaign *c);
void cause_fault(struct campaign *c);

/* Ends every fault but moved cables and new GUIDs, and starts every daemon. */
void mend_everything(struct campaign *c);

/* Starts a job, ends one or does neither; and lets a moment pass. */
void change_jobs(struct campaign *c);
void end_all_jobs(struct daemon *managing);

#endif
