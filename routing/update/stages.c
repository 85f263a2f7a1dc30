/*
 * Each stage takes, hosts first, the LIDs whose new dependencies can join those in use, and then of
 * the others as many entries as it can. That suits a drain, which frees dependencies early on.
 * Stages are as safe backwards as forwards, so the return of a cable is found as its drain would
 * be.
 */
#include "routing/update/stages.h"

#include <string.h>

#include "routing/deadlock/spanning.h"
#include "routing/deadlock/survey.h"
#include "routing/topology/lid_routes.h"
#include "util/alloc.h"

/* Past this in one stage, only dependencies that fit the ranking are admitted. */
#define EFFORT_LIMIT 20000000

/* With more entries of hosts to go, the search ends as soon as its pace will not get there. */
#define FEW_ENTRIES 10000

struct search {
	struct staging *job;
	const struct route_graph *wiring;
	int32_t *owners;
	size_t num_lids;
	bool *differs; /* by LID: it has entries that are in no stage yet */
	uint32_t *queue;

	/* The stage, and the LID, in hand. */
	struct cdg *cdg;
	uint8_t *ports, *goal;
};

static const struct route_end_port *owner_of(const struct search *s, unsigned lid)
{
	return s->owners[lid] == ROUTE_NONE ? NULL : &s->wiring->end_ports[s->owners[lid]];
}

static bool is_host(const struct search *s, unsigned lid)
{
	return owner_of(s, lid) && route_end_port_is_used(owner_of(s, lid));
}

/* Returns whether there are any. */
static bool find_differing_lids(struct search *s, const struct route_tables *a,
				const struct route_tables *b)
{
	memset(s->differs, false, s->num_lids);
	for (uint32_t sw = 0; sw < a->num_switches; sw++) {
		const uint8_t *x = route_lft(a, sw), *y = route_lft(b, sw);

		for (size_t at = 0; at < s->num_lids; at += LFT_BLOCK_SIZE) {
			if (!memcmp(x + at, y + at, LFT_BLOCK_SIZE))
				continue;
			for (size_t lid = at; lid < at + LFT_BLOCK_SIZE; lid++)
				s->differs[lid] |= x[lid] != y[lid];
		}
	}
	return memchr(s->differs, true, s->num_lids) != NULL;
}

/* The dependency from the goal's entry of @sw into that of the next switch. */
static bool admit_onward(struct search *s, uint32_t sw)
{
	int32_t next = route_next_switch(s->wiring, sw, s->goal[sw]);

	return next == ROUTE_NONE ||
	       route_next_switch(s->wiring, next, s->goal[next]) == ROUTE_NONE ||
	       cdg_admit(s->cdg, channel_of(s->wiring, sw, s->goal[sw]), s->goal[next]);
}

static void move_lid(struct search *s)
{
	size_t mark = s->cdg->journal_size;

	for (uint32_t sw = 0; sw < s->wiring->num_switches; sw++)
		if (!admit_onward(s, sw)) {
			cdg_roll_back(s->cdg, mark);
			return;
		}
	memcpy(s->ports, s->goal, s->wiring->num_switches);
}

/* The switch beyond @port of @sw, if its entry in @ports leads back over that cable. */
static int32_t feeder_at(const struct search *s, const uint8_t *ports, uint32_t sw, unsigned port)
{
	const struct route_port *cable = &s->wiring->ports[channel_of(s->wiring, sw, port)];

	return cable->peer != ROUTE_NONE && ports[cable->peer] == cable->peer_port ? cable->peer :
										     ROUTE_NONE;
}

static bool move_entry(struct search *s, uint32_t sw)
{
	size_t mark = s->cdg->journal_size;
	bool safe = admit_onward(s, sw);

	for (unsigned port = 1; safe && port <= s->wiring->switches[sw].num_ports; port++) {
		int32_t feeder = feeder_at(s, s->ports, sw, port);

		safe = feeder == ROUTE_NONE ||
		       cdg_admit(s->cdg, channel_of(s->wiring, feeder, s->ports[feeder]),
				 s->goal[sw]);
	}
	if (safe)
		s->ports[sw] = s->goal[sw];
	else
		cdg_roll_back(s->cdg, mark);
	return safe;
}

/* From the destination outwards, so that a moved entry always leads there. */
static void move_entries(struct search *s, const struct route_end_port *end)
{
	uint32_t count = 0;

	if (end && s->ports[end->sw] == end->port && s->goal[end->sw] == end->port)
		s->queue[count++] = end->sw;
	for (uint32_t i = 0; i < count; i++)
		for (unsigned port = 1; port <= s->wiring->switches[s->queue[i]].num_ports;
		     port++) {
			int32_t sw = feeder_at(s, s->goal, s->queue[i], port);

			if (sw != ROUTE_NONE && (s->ports[sw] == s->goal[sw] || move_entry(s, sw)))
				s->queue[count++] = sw;
		}
}

/* Writes the LID in hand into @now. Returns whether that changes it. */
static bool record(struct search *s, struct route_tables *now, unsigned lid)
{
	bool any = false;

	for (uint32_t sw = 0; sw < now->num_switches; sw++)
		if (route_lft(now, sw)[lid] != s->ports[sw]) {
			route_lft(now, sw)[lid] = s->ports[sw];
			route_lft(s->job->stage_of, sw)[lid] = s->job->count;
			any = true;
		}
	s->differs[lid] = memcmp(s->ports, s->goal, now->num_switches) != 0;
	return any;
}

/* Moves all routes to each host, then those to the rest, then single entries. */
static bool move_lids(struct search *s, struct route_tables *now, const struct route_tables *goal)
{
	struct lid_reader goals = lid_reader_open(goal), reader = lid_reader_open(now);
	bool any = false;

	for (int pass = 0; pass < 3; pass++)
		for (unsigned lid = 0; lid < s->num_lids; lid++) {
			if (!s->differs[lid] || (pass < 2 && is_host(s, lid) == pass))
				continue;
			s->cdg->frozen = s->cdg->effort > EFFORT_LIMIT;
			lid_routes_read(&reader, lid, s->ports);
			lid_routes_read(&goals, lid, s->goal);
			if (pass < 2)
				move_lid(s);
			else
				move_entries(s, owner_of(s, lid));
			any |= record(s, now, lid);
		}
	lid_reader_close(&goals);
	lid_reader_close(&reader);
	return any;
}

/* Returns whether the next stage brings @now any nearer to @goal. */
static bool fill_stage(struct search *s, struct route_tables *now, const struct route_tables *goal)
{
	const struct staging *job = s->job;
	struct survey *survey = survey_create(s->wiring, now);
	bool moved = false;

	s->cdg = cdg_create(job->switches, s->wiring);
	if (cdg_admit_all(s->cdg, survey_dependencies(survey))) {
		if (job->earlier_tree)
			spanning_tree_admit(job->switches, s->cdg, job->tree, job->earlier_tree);
		moved = move_lids(s, now, goal);
	}
	cdg_free(s->cdg);
	survey_free(survey);
	return moved;
}

/* The entries in which @a differs from @b and that carry host traffic in @a. */
static size_t count_busy_differences(struct search *s, const struct route_tables *a,
				     const struct route_tables *b)
{
	struct lid_reader reader = lid_reader_open(a), other = lid_reader_open(b);
	struct walk *walk = walk_create(s->job->switches, s->wiring);
	size_t count = 0;

	for (unsigned lid = 0; lid < s->num_lids; lid++) {
		if (!s->differs[lid] || !is_host(s, lid))
			continue;
		lid_routes_read(&reader, lid, s->ports);
		lid_routes_read(&other, lid, s->goal);
		walk_lid(walk, owner_of(s, lid), s->ports);
		for (uint32_t sw = 0; sw < s->wiring->num_switches; sw++)
			count += walk->flow[sw] && s->ports[sw] != s->goal[sw];
	}
	walk_free(walk);
	lid_reader_close(&other);
	lid_reader_close(&reader);
	return count;
}

static bool is_too_slow(size_t before, size_t left, unsigned stages_left)
{
	return left > FEW_ENTRIES && left > (before - MIN(before, left)) * stages_left;
}

/*
 * The entries that are stuck make up a last stage of their own. Returns how bad that is: 0 if there
 * are none, 1 if they carry no host traffic, and more the more do.
 */
static size_t place_all(struct search *s, const struct route_tables *start,
			const struct route_tables *goal)
{
	struct route_tables *now = route_tables_copy(start);
	struct staging *job = s->job;
	size_t stuck = 0, busy = 0;

	for (job->count = 0; find_differing_lids(s, now, goal); job->count++) {
		size_t before = busy;

		busy = count_busy_differences(s, now, goal);
		if (job->count == MAX_STAGES ||
		    (job->count && is_too_slow(before, busy, MAX_STAGES - job->count)) ||
		    !fill_stage(s, now, goal))
			break;
	}
	for (uint32_t sw = 0; sw < now->num_switches; sw++)
		for (size_t lid = 0; lid < s->num_lids; lid++)
			if (s->differs[lid] &&
			    route_lft(now, sw)[lid] != route_lft(goal, sw)[lid]) {
				route_lft(job->stage_of, sw)[lid] = job->count;
				stuck = 1;
			}
	job->count += stuck;
	stuck += count_busy_differences(s, now, goal) + count_busy_differences(s, goal, now);
	route_tables_free(now);
	return stuck;
}

static size_t place_backwards(struct search *s)
{
	struct staging *job = s->job;
	size_t stuck = place_all(s, job->to, job->from);
	uint8_t *stages = job->stage_of->ports;

	for (size_t i = 0; i < s->num_lids * s->wiring->num_switches; i++)
		stages[i] = stages[i] == NO_STAGE ? NO_STAGE : job->count - 1 - stages[i];
	return stuck;
}

static bool keeps_hosts_waiting(struct search *s)
{
	const struct staging *job = s->job;
	struct route_tables *first = route_tables_copy(job->from);
	struct lid_reader reader = lid_reader_open(first);
	struct walk *walk = walk_create(job->switches, s->wiring);
	bool waiting = false;

	stage_apply(job, 0, first);
	find_differing_lids(s, first, job->to);
	for (unsigned lid = 0; lid < s->num_lids && !waiting; lid++) {
		if (!s->differs[lid] || !is_host(s, lid))
			continue;
		lid_routes_read(&reader, lid, s->ports);
		walk_lid(walk, owner_of(s, lid), s->ports);
		for (uint32_t sw = 0; sw < s->wiring->num_switches; sw++)
			waiting |= job->switches->sources[sw] && !walk->works[sw];
	}
	walk_free(walk);
	lid_reader_close(&reader);
	route_tables_free(first);
	return waiting;
}

/* Returns how bad the stuck entries are, or SIZE_MAX if the stages will not do. */
static size_t attempt(struct search *s, bool backwards)
{
	size_t stuck = backwards ? place_backwards(s) : place_all(s, s->job->from, s->job->to);

	s->job->spares_hosts = stuck <= 1;
	if (!s->job->spares_hosts && !s->job->may_pause_hosts)
		return SIZE_MAX;
	return s->job->count > 1 && !keeps_hosts_waiting(s) ? stuck : SIZE_MAX;
}

static bool take_better_direction(struct search *s)
{
	size_t forwards = attempt(s, false);

	if (s->job->may_pause_hosts)
		return forwards != SIZE_MAX;
	if (!forwards || attempt(s, true) < forwards)
		return true;
	return forwards != SIZE_MAX && attempt(s, false) == forwards;
}

bool stages_find(struct staging *job)
{
	size_t num_lids = route_lft_size(job->from), count = job->wiring->num_switches;
	struct search s = { .job = job,
			    .wiring = job->wiring,
			    .owners = route_graph_lid_owners(job->wiring, num_lids),
			    .num_lids = num_lids,
			    .differs = xcalloc(num_lids, sizeof(*s.differs)),
			    .queue = xcalloc(count, sizeof(*s.queue)),
			    .ports = xmalloc(count),
			    .goal = xmalloc(count) };
	bool found;

	job->stage_of = route_tables_create(count, num_lids - 1);
	found = take_better_direction(&s);
	if (!found)
		route_tables_free(job->stage_of);
	free(s.owners);
	free(s.differs);
	free(s.queue);
	free(s.ports);
	free(s.goal);
	return found;
}

void stage_apply(const struct staging *job, unsigned stage, struct route_tables *tables)
{
	const uint8_t *stages = job->stage_of->ports, *wanted = job->to->ports;
	size_t size = tables->num_switches * route_lft_size(tables);
	uint8_t *restrict ports = tables->ports;

	for (size_t i = 0; i < size; i++)
		ports[i] = stages[i] == stage ? wanted[i] : ports[i];
}
