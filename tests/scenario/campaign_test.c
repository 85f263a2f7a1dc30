/*
 * Random faults on random fabrics. Throughout: no loop, no violation, no data between two tenants,
 * and no LID changes under a port that is in use. Once all is mended: one master, converged, every
 * host in its groups, each tenant as its file says, the tables as the master believes, and the
 * bandwidth of a fresh start. Jobs start and end among the faults. Those that are left must have
 * the pace that the master says, and are ended before the bandwidth is judged.
 *
 * No manager can keep an SMP from following a cable that has just been moved. Once one that can do
 * harm has really reached the wrong device, only the state at the end is judged.
 *
 * CAMPAIGN_SEEDS=N runs that many seeds, from CAMPAIGN_FIRST.
 */
#include "tests/scenario/campaign.h"

#include <endian.h>
#include <inttypes.h>

#include "mad/tid.h"
#include "sm/unicast/routes.h"
#include "tests/scenario/routing_jobs.h"
#include "util/alloc.h"
#include "util/log.h"

#define QUICK_SEEDS 24
#define FAULTS	    12

static const char *const shapes[] = {
	"ft2 3 2 2 2",	   "ft2 4 3 2 --cut 0.1", "ft3 4",	  "ft3 4 --stray 3", "dfplus 3 2",
	"dragonfly 2 1 1", "torus 3 3 1 1",	  "hyperx 3 2 1", "random 7 4 1",    "star 4",
};

static void note_masters(struct campaign *c, const struct port *writer)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++) {
		struct daemon *other = &c->rig->daemons[i];

		c->had_two_masters |= other->port != writer && other->sm &&
				      manager_status(other->sm).self.state == SM_MASTER;
	}
}

static void check_isolation(struct campaign *c, struct node *host)
{
	if (!c->has_tenants || !is_host(c, host))
		return;
	for_each_node(other, c->fabric)
		if (is_host(c, other) && tenant_of(other) != tenant_of(host) &&
		    (ports_talk(&host->ports[1], &other->ports[1]) ||
		     ports_talk(&other->ports[1], &host->ports[1])))
			rig_fail(c->rig, "%s and %s reach each other", host->name, other->name);
}

/* A manager that has had no copy cannot know the LIDs of a part that it cannot see. */
static void note_copies(struct campaign *c, const struct port *writer)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++)
		c->had_blind_master |= c->last_writer && c->last_writer != writer &&
				       c->rig->daemons[i].port == writer && c->rig->daemons[i].sm &&
				       !lid_table_find(subnet_lids(c->rig->daemons[i].sm->subnet),
						       c->last_writer->guid);
}

static bool is_lid_taken(const struct campaign *c, unsigned lid)
{
	for_each_node(node, c->fabric)
		if (node->ports[!node_is_switch(node)].info.lid == lid)
			return true;
	return false;
}

static void check_lid(struct campaign *c, const struct sim_write *write)
{
	const struct port *port = &write->node->ports[1];
	uint16_t *lid = &c->lids[write->node->index];

	note_masters(c, write->sender);
	if (port->info.state == PORT_ACTIVE && *lid && *lid != port->info.lid &&
	    !c->had_two_masters && !(c->had_blind_master && is_lid_taken(c, *lid)))
		rig_fail(c->rig, "%s went from LID %u to %u", write->node->name, *lid,
			 port->info.lid);
	*lid = port->info.state == PORT_ACTIVE ? port->info.lid : 0;
}

static void check_write(const struct sim_write *write, void *arg)
{
	bool is_port = write->attribute == UMAD_SM_ATTR_PORT_INFO;
	struct campaign *c = arg;

	note_copies(c, write->sender);
	c->may_have_lost_joins |= c->last_writer && c->last_writer != write->sender;
	c->last_writer = write->sender;
	if (c->went_astray)
		return;
	if (sim_violations(c->rig->sim, NULL) && !c->has_logged_violation++)
		log_info("* the first violation has been seen");
	if (is_port && !node_is_switch(write->node))
		check_lid(c, write);
	if (!is_port && write->attribute != UMAD_SM_ATTR_PKEY_TABLE)
		return;
	check_isolation(c, write->node);
	for_each_external_port(port, write->node)
		if (port->peer &&
		    port->num == (is_port ? write->modifier & 0xff : write->modifier >> 16))
			check_isolation(c, port->peer->node);
}

/* In the sender's model. NULL if the route ends early. */
static const struct node *follow_route(const struct port *from, const struct umad_smp *smp)
{
	const struct node *node = from->node;

	for (unsigned hop = 1; node && hop <= smp->hop_cnt; hop++) {
		const struct port *out = smp->initial_path[hop] <= node->num_ports ?
						 &node->ports[smp->initial_path[hop]] :
						 NULL;

		node = out && out->peer && (hop == 1 || node_is_switch(node)) ? out->peer->node :
										NULL;
	}
	return node;
}

static struct addressee *addressee_of(struct campaign *c, size_t daemon, const struct umad_smp *smp)
{
	return &c->addressees[daemon][((uint32_t)be64toh(smp->tid) >> TID_SERIAL_SHIFT) %
				      ARRAY_SIZE(*c->addressees)];
}

static void note_request(struct campaign *c, const struct port *from, const struct umad_smp *smp)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++) {
		const struct manager *sm = c->rig->daemons[i].sm;
		const struct node *meant =
			c->rig->daemons[i].port == from && sm &&
					subnet_fabric(sm->subnet)->sm_port ?
				follow_route(subnet_fabric(sm->subnet)->sm_port, smp) :
				NULL;

		if (meant)
			*addressee_of(c, i, smp) = (struct addressee){ smp->tid, meant->guid,
								       core_may_write(sm->core) };
	}
}

static void note_response(struct campaign *c, const struct node *node, const struct umad_smp *smp)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++) {
		const struct addressee *meant = addressee_of(c, i, smp);

		if (meant->tid != smp->tid || meant->guid == c->guids[node->index])
			continue;
		c->went_astray = meant->by_master;
		c->standby_misread = true;
		c->refused_strays += (be16toh(smp->status) & ~UMAD_SMP_DIRECTION) != 0;
		c->may_have_lost_joins |= meant->by_master;
		log_info("* an SMP for 0x%016" PRIx64 " has reached %s", meant->guid, node->name);
	}
}

static bool watch_for_strays(struct port *from, void *mad, void *arg)
{
	const struct umad_smp *smp = mad;
	struct campaign *c = arg;

	if (smp->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	    be16toh(smp->attr_id) == UMAD_SM_ATTR_NODE_INFO ||
	    be16toh(smp->attr_id) == UMAD_SM_ATTR_SM_INFO || c->went_astray)
		return true;
	if (smp->method <= UMAD_METHOD_SET)
		note_request(c, from, smp);
	else if (c->cables_moved)
		note_response(c, from->node, smp);
	return true;
}

static void start_programs(struct campaign *c)
{
	unsigned daemons = 1 + below(c, MAX_DAEMONS);
	const char *flags;

	for (unsigned i = 0; i < daemons; i++)
		c->daemon_ports[i] = &any_node(c, false)->ports[1];
	c->has_tenants = below(c, 2);
	c->audit_period = below(c, 4) ? 840 : 2;
	flags = write_files(c);
	for (unsigned i = 0; i < daemons; i++)
		rig_start_on(c->rig, c->daemon_ports[i], flags);
	for_each_node(node, c->fabric)
		if (is_host(c, node))
			sim_start_host(&node->ports[1], !below(c, 4));
}

static void set_up(struct campaign *c, unsigned seed)
{
	char *spec;
	struct sim_conditions *conditions;

	*c = (struct campaign){ .rng = { seed }, .job_rng = { mix64(seed) } };
	spec = xasprintf("%s --spare 1 --shuffle --seed %u", shapes[below(c, ARRAY_SIZE(shapes))],
			 seed + 1);
	c->rig = rig_create(spec, seed);
	c->fabric = sim_fabric(c->rig->sim);
	c->lids = xcalloc(c->fabric->num_nodes, sizeof(*c->lids));
	c->guids = xcalloc(c->fabric->num_nodes, sizeof(*c->guids));
	for_each_node(node, c->fabric)
		c->guids[node->index] = node->guid;
	free(spec);

	sim_mix_models(c->rig->sim);
	conditions = sim_conditions(c->rig->sim);
	conditions->hop_ns = 200;
	conditions->service_ns = 20 * NS_PER_US;
	conditions->jitter_ns = below(c, 2) * NS_PER_MS;
	conditions->vl15_queue = 8;
	sim_watch_loops(c->rig->sim, true);
	sim_on_write(c->rig->sim, check_write, c);
	sim_on_packet(c->rig->sim, watch_for_strays, c);
	start_programs(c);
}

/* Tenants are limited members of the partition in which hosts look for each other, in vain. */
static bool hosts_are_settled(const struct campaign *c)
{
	for_each_node(node, c->fabric) {
		const struct sim_host *host = sim_host(&node->ports[!node_is_switch(node)]);

		if (host && (host->groups != SIM_HOST_GROUPS || !(host->settled || c->has_tenants)))
			return false;
	}
	return true;
}

/* No manager can learn of a join that it has missed from a port without ClientReregister. */
static bool may_be_forgotten(const struct campaign *c, const struct port *port)
{
	return c->may_have_lost_joins && !port_has(port, CAP_CLIENT_REREGISTER);
}

static void judge_pair(struct campaign *c, const struct node *a, const struct node *b)
{
	const struct port *from = &a->ports[1], *to = &b->ports[1];
	bool may_talk = !c->has_tenants ||
			(tenant_of(a) == tenant_of(b) && is_member(c, a) && is_member(c, b));

	if (ports_talk(from, to) != may_talk)
		rig_fail(c->rig, "%s %s %s", a->name, may_talk ? "misses" : "reaches", b->name);
	if (may_be_forgotten(c, from) || may_be_forgotten(c, to))
		return;
	if (!c->has_tenants && sim_multicast_copies(from, sim_host(from)->mlids[0], to) != 1)
		rig_fail(c->rig, "a broadcast from %s does not reach %s once", a->name, b->name);
}

static void judge_hosts(struct campaign *c)
{
	rig_run_until(c->rig, hosts_are_settled(c));
	rig_converge(c->rig);
	for_each_node(node, c->fabric) {
		if (!is_host(c, node))
			continue;
		for_each_node(other, c->fabric)
			if (other != node && is_host(c, other))
				judge_pair(c, node, other);
	}
}

/*
 * If an adapter restarts between a Get and the next Set, that Set changes its MTU or VLs without
 * the manager knowing. The end state shows whether the manager has got over its refusal to be
 * armed. A standby's Get that follows a moved cable may ask a device for what it does not have.
 */
static bool has_violation(struct campaign *c)
{
	const struct sim *sim = c->rig->sim;
	uint64_t excused = c->adapter_restarted ? sim_violations(sim, "link-reset") : 0;

	if (c->standby_misread)
		excused +=
			sim_violations(sim, "modifier-bit-31") + sim_violations(sim, "port-number");
	excused += MIN(sim_violations(sim, "capacity"), c->refused_strays);
	if (excused && excused == sim_violations(sim, NULL)) {
		sim_clear_findings(c->rig->sim);
		c->refused_strays = 0;
	}
	return !c->went_astray && sim_violations(c->rig->sim, NULL);
}

/* The audit of such a fabric takes a minute, and may have just passed the place. */
static void await_audit(struct campaign *c)
{
	if (c->was_overwritten || c->went_astray)
		rig_run(c->rig, (2 * MIN(c->audit_period, 62) + 2) * NS_PER_SEC);
	if (!has_violation(c))
		sim_clear_findings(c->rig->sim);
}

/* In quarantine. */
static bool holds_cables_back(const struct campaign *c)
{
	for (size_t i = 0; i < c->rig->num_daemons; i++) {
		const struct routing *routing = routes_current(c->rig->daemons[i].sm->routes);

		for (uint32_t port = 0; routing && port < routing->graph->num_ports; port++)
			if (routing->graph->ports[port].avoided)
				return true;
	}
	return false;
}

static struct daemon *await_routes(struct campaign *c)
{
	struct daemon *managing;

	/* A new master looks at the balance after a few seconds. */
	do {
		rig_run_until(c->rig, !holds_cables_back(c));
		managing = rig_converge(c->rig);
		rig_run(c->rig, 4 * NS_PER_SEC);
	} while (rig_converge(c->rig) != managing || holds_cables_back(c));
	check_beliefs(managing);
	return managing;
}

static void judge_routes(struct campaign *c, bool has_jobs)
{
	struct daemon *managing = await_routes(c);
	double balance;

	if (has_jobs) {
		if (c->had_duplicate)
			check_paces_by_guid(managing);
		else
			check_paces(managing);
		end_all_jobs(managing);
		managing = await_routes(c);
	}
	balance = balance_against_fresh(managing);
	if (balance < 0.98)
		rig_fail(c->rig, "the bandwidth is %.3f of a fresh start's", balance);
}

static void play(unsigned seed, bool has_jobs)
{
	struct campaign c;
	unsigned masters = 0;

	set_up(&c, seed);
	if (below(&c, 4))
		rig_converge(c.rig);
	for (unsigned i = 0; i < FAULTS && !has_violation(&c); i++) {
		if (has_jobs)
			change_jobs(&c);
		cause_fault(&c);
		rig_run(c.rig, (64 * NS_PER_US) << below(&c, 17));
	}
	if (!has_violation(&c)) {
		mend_everything(&c);
		await_audit(&c);
	}
	rig_converge(c.rig);
	for (size_t i = 0; i < c.rig->num_daemons; i++)
		masters += manager_status(c.rig->daemons[i].sm).self.state == SM_MASTER;
	rig_assert(c.rig, masters == 1);
	reload_all(&c); /* after a takeover, only that replaces the last master's partitions */
	judge_hosts(&c);
	judge_routes(&c, has_jobs);
	rig_destroy(c.rig);
	free(c.guids);
	free(c.lids);
}

TEST_LOOP(random_faults_leave_no_trace, unit_setting("CAMPAIGN_SEEDS", QUICK_SEEDS))
{
	play(unit_setting("CAMPAIGN_FIRST", 0) + _i, true);
}

/* These were found without jobs, which would change their course. */
static const unsigned rare_seeds[] = {
	100117, /* a dead switch's LID passes through a silent one, whose hosts are not on record */
	100130, /* the audit begins a pass while most links are down */
	100374, /* an adapter is Armed, and awaits a link reset */
	100538, /* a handover while routes move away from a multicast tree that has not grown */
	100634, /* two hosts swap cables while their switch's change flag is being cleared */
	100664, /* the first poll of the master follows a moved cable */
	102037, /* a host moves to another switch and back */
	102830, /* the master dies before any standby has its routing history */
	203948, /* a switch's first PortInfo comes from another switch */
	210175, /* a master writes multicast to a switch that has rebooted, and stops */
	211058, /* writes that wait after a stall fill the window */
	230073, /* the reply to a Set arrives during a stall */
	240786, /* a switch reboots after it was discovered, and before its table is read */
	246338, /* cables are swapped just before their ports are armed */
	250971, /* a link comes up with two MTUs, after SMPs went astray */
	251947, /* the host with the highest LID is away while cables change */
	267024, /* a host moves, and the master stops before its round has ended */
	274586, /* balance is checked while a slow host reboots */
	279457, /* a crash loses the record of a repair */
	507838, /* another master comes into view when a silent switch answers again */
	511563, /* the master's own cable is pulled in the middle of a rebalancing */
	600069, /* two managers reload the same files at once */
	611552, /* a host reboots between discovery and the survey of its keys */
	615997, /* cables are swapped during that survey */
	620673, /* a host's port on a silent switch now has a cable to another switch */
	923561, /* a host has its own GUID again while its claim to another's is being checked */
	925126, /* the audit has a Get queued when its master wakes up among swapped cables */
	928589, /* a master brings the subnet up and dies while another is discovering it */
	1108311, /* a switch is cabled to the port of an absent host whose routes are being written
		  */
	1111080, /* the switches come to forward higher LIDs after the next graph was prepared */
	1108226, /* cables are swapped during a slow discovery, which ends without noticing */
	1110433, /* the same, but it notices only the cables, and not that it has mixed up hosts */
	1203464, /* a silent switch answers just long enough to show that it has rebooted */
	1405644, /* the master stalls while its standby is out of its sight, but not the reverse */
};

static const unsigned rare_seeds_with_jobs[] = {
	1501548, /* the master's own link goes down three times before a host's reset has gone out
		  */
	1804322, /* two cables of a switch are swapped between its discovery and its first write */
	5000126, /* balance is checked while some displaced entries cannot go back */
	7211369, /* a write arrives, but a switch on its route falls silent before the reply */
	7305442, /* a LID with no record is cut off at some entrances, before another is found */
	7305628, /* a job begins while one of its hosts is known by another's GUID */
	7502151, /* a check falls between the end of a quarantine and its timer */
	7614349, /* a stray write changes the MTU towards a silent switch, and its master dies */
	7656683, /* after a swap, a probe leaves by the wrong switch and ends a sound cable */
	7698433, /* the stray write of a master on an island outlasts its handover */
	7717356, /* a new master's round from scratch is cut short by a repair */
	7733863, /* the last job has ended, and the round that sees to it is a repair too */
	7741716, /* a master comes and goes while another manager waits for one lost SMP */
	9009116, /* the master's leaf reboots behind the discovery of a manager that has just
		    started */
	9118182, /* a dead switch's LID closes a credit loop over a cable that was found late */
	9125661, /* a switch is stored before its SwitchInfo has been read */
};

TEST_LOOP(rare_faults_among_jobs_leave_no_trace, ARRAY_SIZE(rare_seeds_with_jobs))
{
	play(rare_seeds_with_jobs[_i], true);
}

TEST_LOOP(rare_faults_leave_no_trace, ARRAY_SIZE(rare_seeds))
{
	play(rare_seeds[_i], false);
}
