/* Each attempt sets a job's floor, and is undone whole unless all its flows find room. */
#include "routing/engine/jobs/share.h"

#include <math.h>
#include <string.h>

#include "routing/engine/jobs/chain.h"
#include "util/alloc.h"

/* Running flows move only for a gain of this factor. */
#define WORTHWHILE 1.05F

/* Below this share of its ceiling, a job takes the least loaded paths, whomever it slows down. */
#define LOWEST_FLOOR (1.0F / 64)

/* Channels weighed, after which no more is tried for jobs that have their paths. */
#define EFFORT_FOR_GAINS 30000000

enum {
	OUTWARDS,
	INWARDS
};

/* One direction of all cables between a switch and others. */
struct cut {
	float rate;	 /* of them all */
	float link_rate; /* of each cable, or 0 if they differ or have fixed load */
	float wanted;	 /* by the flows that begin or end there */
	bool matters;
};

struct sharing {
	struct traffic *traffic;
	struct chain *chain;
	struct cut *cuts; /* two for each switch */
	float *relief;	  /* by job: how much its slowing down would help */
	bool no_disturb;  /* as if each new job had that flag */
};

static bool may_not_disturb(const struct sharing *s, const struct traffic_job *job)
{
	return job->is_new && (job->declared->no_disturb || s->no_disturb);
}

/* From the whole link to a half, a third, and so on; in larger steps once it is slow. */
static float step_down(float pace)
{
	return MIN(1 / (floorf(RATE_SLACK / pace) + 1), pace * 0.85F);
}

static struct cut *cut_of(const struct sharing *s, const struct flow *flow, int direction)
{
	return &s->cuts[2 * (direction == OUTWARDS ? flow->from : flow->to->sw) + direction];
}

static void measure_cuts(struct sharing *s)
{
	const struct traffic *t = s->traffic;

	for (uint32_t i = 0; i < 2 * t->switches->num_switches; i++)
		for_each_link(link, t->switches, i / 2) {
			const struct channel_use *use =
				&t->channels[i % 2 == OUTWARDS ? link->channel : link->back];
			struct cut *cut = &s->cuts[i];
			bool is_alike = !use->fixed && (!cut->rate || cut->link_rate == use->rate);

			cut->link_rate = is_alike ? use->rate : 0;
			cut->rate += use->rate;
		}
}

/* A flow that needs more than half of a link leaves no room for a second. */
static float room_for(const struct cut *cut, const struct flow *flow)
{
	float need = flow_need(flow),
	      fitting = need ? floorf(cut->link_rate * RATE_SLACK / need) : 0;

	return flow->weight * (fitting ? cut->link_rate / fitting : need);
}

/* One that cannot carry the floors, whatever the paths; only where @job is, unless that is NULL. */
static const struct cut *find_narrow_cut(struct sharing *s, const struct traffic_job *job)
{
	const struct traffic *t = s->traffic;
	struct cut *end = s->cuts + 2 * (size_t)t->switches->num_switches;

	for (struct cut *cut = s->cuts; cut < end; cut++) {
		cut->wanted = 0;
		cut->matters = !job;
	}
	for (const struct flow *flow = t->flows; flow < t->flows + t->num_flows; flow++)
		for (int direction = 0; direction < 2; direction++) {
			struct cut *cut = cut_of(s, flow, direction);

			cut->wanted += room_for(cut, flow);
			cut->matters |= flow->job == job;
		}
	for (struct cut *cut = s->cuts; cut < end; cut++)
		if (cut->matters && cut->wanted > cut->rate * RATE_SLACK * RATE_SLACK)
			return cut;
	return NULL;
}

/* Lowers one job's floor, but not below @limit: the fastest, and of those the one that loses least.
 */
static bool slow_one_down(struct sharing *s, float limit)
{
	struct traffic *t = s->traffic;
	struct traffic_job *best = NULL;
	float least = 0;

	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++) {
		float relief = s->relief[job - t->jobs];
		float loss = relief ? (float)job->declared->num_ports / relief : 0;

		if (!relief || job->floor <= limit * RATE_SLACK ||
		    (best && job->floor * RATE_SLACK < best->floor))
			continue;
		if (!best || job->floor > best->floor * RATE_SLACK || loss < least) {
			best = job;
			least = loss;
		}
	}
	if (best)
		traffic_set_floor(t, best, MAX(step_down(best->floor), limit));
	return best;
}

static bool widen_cuts(struct sharing *s, const struct traffic_job *job, float limit)
{
	const struct traffic *t = s->traffic;

	for (const struct cut *cut; (cut = find_narrow_cut(s, job));) {
		float excess = cut->wanted - cut->rate;

		memset(s->relief, 0, t->num_jobs * sizeof(*s->relief));
		for (const struct flow *flow = t->flows; flow < t->flows + t->num_flows; flow++)
			if (cut_of(s, flow, OUTWARDS) == cut || cut_of(s, flow, INWARDS) == cut)
				s->relief[flow->job - t->jobs] += room_for(cut, flow) / 2;
		for (size_t i = 0; i < t->num_jobs; i++)
			s->relief[i] = MIN(s->relief[i], excess);
		if (!slow_one_down(s, limit))
			return false;
	}
	return true;
}

/* Jobs that were in the way are slowed down to @limit, if nothing else helps. */
static bool settle(struct sharing *s, struct flow *flow, enum chain_reach reach, float limit)
{
	struct traffic *t = s->traffic;

	while (!chain_settle(s->chain, flow, reach)) {
		for (size_t i = 0; i < t->num_jobs; i++)
			s->relief[i] = (float)chain_obstacles(s->chain)[i];
		if (!slow_one_down(s, limit))
			return false;
	}
	return true;
}

static bool path_has_room(const struct traffic *t, const struct flow *flow)
{
	for (uint32_t hop = 0; hop < flow->path.hops; hop++)
		if (!channel_has_room(&t->channels[flow->path.channels[hop]], 0, 0))
			return false;
	return true;
}

/* A flow whose route is too long to be a path, or does not arrive, is left to the tables. */
static bool wants_path(const struct traffic *t, const struct flow *flow)
{
	return !flow->path.hops && traffic_trace(t, t->tables, flow).hops;
}

/* Others may be slowed down to @limit for it. */
static bool attempt(struct sharing *s, struct traffic_job *job, float pace, float limit)
{
	struct traffic *t = s->traffic;
	enum chain_reach reach = may_not_disturb(s, job) ? CHAIN_LOOSE : CHAIN_ANY;
	struct traffic_mark mark = traffic_mark(t);
	bool fits;

	traffic_set_floor(t, job, pace);
	fits = widen_cuts(s, job, limit);
	/* Routes that can stay as the tables have them are not to be taken by others first. */
	for (struct flow *flow = job->flows; fits && flow < job->end; flow++)
		if (!flow->path.hops)
			chain_take_idle_route(s->chain, flow);
	for (struct flow *flow = job->flows; fits && flow < job->end; flow++)
		if (wants_path(t, flow))
			chain_settle(s->chain, flow, CHAIN_NONE);
	for (struct flow *flow = job->flows; fits && flow < job->end; flow++) {
		if (!path_has_room(t, flow))
			traffic_set_path(t, flow, NULL);
		if (wants_path(t, flow))
			fits = settle(s, flow, reach, limit);
	}
	if (!fits)
		traffic_roll_back(t, mark);
	return fits;
}

/* Whoever has lost pace for a new job must end up no slower than that job. */
static bool attempt_fairly(struct sharing *s, struct traffic_job *job, float pace, float limit)
{
	struct traffic *t = s->traffic;
	struct traffic_mark mark = traffic_mark(t);
	bool is_fair = attempt(s, job, pace, limit);

	for (size_t i = 0; is_fair && job->is_new && i < 2 * t->num_jobs; i++) {
		struct traffic_job *other = &t->jobs[i % t->num_jobs];
		float due;

		if (other->floor * RATE_SLACK >= other->entitled)
			continue;
		/* A second round checks that making amends has not sped the new job up. */
		due = MIN(other->entitled, traffic_pace(t, job));
		if (traffic_pace(t, other) * RATE_SLACK >= due)
			traffic_set_floor(t, other, MAX(other->floor, due));
		else
			is_fair = i < t->num_jobs && !may_not_disturb(s, job) &&
				  attempt(s, other, due, INFINITY);
	}
	if (!is_fair)
		traffic_roll_back(t, mark);
	return is_fair;
}

static void place_anyhow(struct sharing *s, struct traffic_job *job)
{
	struct traffic *t = s->traffic;

	for (struct traffic_job *other = t->jobs; other < t->jobs + t->num_jobs; other++)
		traffic_set_floor(t, other, 0);
	for (struct flow *flow = job->flows; flow < job->end; flow++)
		if (wants_path(t, flow))
			chain_settle(s->chain, flow, CHAIN_NONE);
}

static bool lacks_paths(const struct traffic *t, const struct traffic_job *job)
{
	for (struct flow *flow = job->flows; flow < job->end; flow++)
		if (wants_path(t, flow))
			return true;
	return false;
}

/* What a job has, it keeps. One that waits for paths may still get less than its floor. */
static void raise_floors(struct traffic *t)
{
	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++) {
		float pace = traffic_pace(t, job);

		if (pace > job->floor * RATE_SLACK && !lacks_paths(t, job))
			traffic_set_floor(t, job, pace);
	}
	t->journal_size = 0;
}

/* Those that are new, or those that are running. Returns whether any lacked paths. */
static bool admit_jobs(struct sharing *s, bool are_new)
{
	struct traffic *t = s->traffic;
	bool any = false;

	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++) {
		float pace = job->floor ? job->floor : job->ceiling;

		if (job->is_new != are_new || !lacks_paths(t, job))
			continue;
		pace = MAX(pace, LOWEST_FLOOR * job->ceiling);
		while (pace >= LOWEST_FLOOR * job->ceiling && !attempt_fairly(s, job, pace, pace))
			pace = step_down(pace);
		if (pace < LOWEST_FLOOR * job->ceiling)
			place_anyhow(s, job);
		raise_floors(t);
		any = true;
	}
	raise_floors(t);
	return any;
}

/* The slowest that may yet gain, and of those the largest. */
static struct traffic_job *next_to_gain(const struct traffic *t, const bool *is_done)
{
	struct traffic_job *best = NULL;

	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++) {
		if (is_done[job - t->jobs] || job->floor * WORTHWHILE > job->ceiling)
			continue;
		if (!best || job->floor * RATE_SLACK < best->floor ||
		    (job->floor < best->floor * RATE_SLACK &&
		     job->declared->num_ports > best->declared->num_ports))
			best = job;
	}
	return best;
}

/* All-to-all jobs have no floor on each channel, so what a gain costs them is seen afterwards. */
static bool attempt_gain(struct sharing *s, struct traffic_job *job)
{
	struct traffic *t = s->traffic;
	struct traffic_mark mark = traffic_mark(t);
	float *before = xcalloc(t->num_jobs, sizeof(*before));
	bool gains;

	for (size_t i = 0; i < t->num_jobs; i++)
		if (t->jobs[i].pairs && !t->jobs[i].is_new)
			before[i] = traffic_rate_of_pairs(t, &t->jobs[i]);
	gains = attempt_fairly(s, job, job->floor * WORTHWHILE, INFINITY);
	for (size_t i = 0; gains && i < t->num_jobs; i++)
		gains = !before[i] ||
			traffic_rate_of_pairs(t, &t->jobs[i]) * RATE_SLACK >= before[i];
	if (!gains)
		traffic_roll_back(t, mark);
	free(before);
	return gains;
}

static void seek_gains(struct sharing *s, const struct route_jobs *jobs)
{
	struct traffic *t = s->traffic;
	uint64_t limit = chain_effort(s->chain) + EFFORT_FOR_GAINS;
	bool *is_done = xcalloc(t->num_jobs, sizeof(*is_done));
	struct traffic_job *job;

	for (size_t i = 0; i < t->num_jobs; i++)
		is_done[i] = t->jobs[i].flows == t->jobs[i].end ||
			     !(jobs->is_new[i] || route_jobs_may_disturb(jobs, i));
	while (chain_effort(s->chain) < limit && (job = next_to_gain(t, is_done))) {
		is_done[job - t->jobs] = !attempt_gain(s, job);
		raise_floors(t);
	}
	free(is_done);
}

/* Later chains may have cleared the way that a flow had to leave. */
static void send_home(struct traffic *t)
{
	for (bool any = true; any;) {
		any = false;
		for (struct flow *flow = t->flows; flow < t->flows + t->num_flows; flow++) {
			struct traffic_mark mark = traffic_mark(t);
			bool fits;

			if (!flow->home.hops || flow_is_at_home(flow))
				continue;
			traffic_set_path(t, flow, NULL);
			fits = traffic_admit(t, flow, &flow->home) == flow->home.hops;
			if (fits)
				traffic_set_path(t, flow, &flow->home);
			if (fits && path_has_room(t, flow))
				any = true;
			else
				traffic_roll_back(t, mark);
		}
	}
}

void share_links(struct traffic *t, const struct route_jobs *jobs)
{
	struct sharing s = { .traffic = t,
			     .chain = chain_create(t),
			     .cuts = xcalloc(2 * (size_t)t->switches->num_switches,
					     sizeof(*s.cuts)),
			     .relief = xcalloc(t->num_jobs, sizeof(*s.relief)),
			     .no_disturb = jobs->no_disturb };
	bool may_gain = jobs->may_gain;

	measure_cuts(&s);
	/* After a fault the floors may no longer fit, and the smallest jobs give way. */
	widen_cuts(&s, NULL, LOWEST_FLOOR);
	may_gain |= admit_jobs(&s, false);
	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++)
		job->entitled = job->is_new ? 0 : job->floor;
	may_gain |= admit_jobs(&s, true);
	if (may_gain)
		seek_gains(&s, jobs);
	send_home(t);
	chain_free(s.chain);
	free(s.cuts);
	free(s.relief);
}
