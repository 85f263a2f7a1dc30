/* Compares again and again while another manager is master, and at once for a command. */
#include "sm/ha/takeover/preview.h"

#include "sm/config/options.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/role.h"
#include "sm/ha/takeover/compare.h"
#include "util/alloc.h"
#include "util/json.h"

/* Between previews: at least this, and this many times as long as the last one took. */
#define PREVIEW_PAUSE	     (30 * NS_PER_SEC)
#define PREVIEW_PAUSE_FACTOR 4
/* A master that shares its policy leaves little to find. */
#define SHARED_PAUSE (300 * NS_PER_SEC)

#define MOST_WAITING 32

struct waiter {
	struct deferred_reply reply;
	bool wants_fresh; /* so a preview that is under way will not do */
};

struct preview {
	struct ha *ha;
	uint64_t master; /* its GUID */
	struct comparison *running;
	struct comparison *last;   /* without its survey */
	struct sa_samples samples; /* of the last whose SA answered */
	uint64_t began, previewed_at, next_preview;
	struct waiter *waiters[MOST_WAITING];
	size_t num_waiters;
	bool has_consent;
};

static void cancel(struct preview *preview)
{
	comparison_free(preview->running);
	preview->running = NULL;
}

static size_t count_noticed(const struct comparison *last, const char **example)
{
	const json_t *difference;
	size_t i, count = 0;

	json_array_foreach(last->differences, i, difference)
		if (json_flag_of(difference, "noticed") && !count++ && example)
			*example = json_text_of(difference, "text");
	return count;
}

static json_t *preview_json(const struct preview *preview)
{
	const struct comparison *last = preview->last;

	return json_pack("{s:b, s:o, s:b, s:I}", "noticed", count_noticed(last, NULL) > 0,
			 "differences", json_deep_copy(last->differences), "holds_back",
			 preview->ha->holds_back, "age_ms",
			 (json_int_t)((loop_now(preview->ha->core->loop) - preview->previewed_at) /
				      NS_PER_MS));
}

/* With @refusal all get that; without, those for whom the last preview will do get it. */
static void answer_waiters(struct preview *preview, const char *refusal)
{
	size_t left = 0;

	for (size_t i = 0; i < preview->num_waiters; i++) {
		struct waiter *waiter = preview->waiters[i];

		if (waiter->wants_fresh && !refusal) {
			preview->waiters[left++] = waiter;
			continue;
		}
		if (waiter->reply.deliver)
			waiter->reply.deliver(refusal ? json_pack("{s:s}", "error", refusal) :
							preview_json(preview),
					      waiter->reply.arg);
		free(waiter);
	}
	preview->num_waiters = left;
}

static void forget_preview(struct preview *preview)
{
	comparison_free(preview->last);
	preview->last = NULL;
	preview->next_preview = 0;
}

static const struct peer *master_of(const struct preview *preview)
{
	const struct peer *peer = peers_find(preview->ha->peers, preview->master);

	return peer && peer->presence == PEER_ANSWERING && peer->info.state == SM_MASTER &&
			       core_self(preview->ha->core)->state != SM_MASTER ?
		       peer :
		       NULL;
}

static void on_compared(void *arg)
{
	struct preview *preview = arg;
	uint64_t now = loop_now(preview->ha->core->loop);
	const struct peer *master = master_of(preview);
	struct comparison *fresh = preview->running;

	if (!fresh->survey->sa.is_silent) {
		sa_samples_clear(&preview->samples);
		preview->samples = sa_samples_copy(&fresh->survey->sa);
	}
	forget_preview(preview);
	preview->next_preview =
		now + MAX(master && peer_shares_policy(master) ? SHARED_PAUSE : PREVIEW_PAUSE,
			  PREVIEW_PAUSE_FACTOR * (now - preview->began));
	survey_release(fresh->survey);
	fresh->survey = NULL;
	preview->running = NULL;
	preview->last = fresh;
	preview->previewed_at = now;
	answer_waiters(preview, NULL);
}

static void start(struct preview *preview, const struct peer *master)
{
	preview->running = comparison_create(preview->ha, keeper_latest(preview->ha->keeper));
	preview->running->is_foreign = !master->is_weft && !master->stamp.is_present;
	preview->began = loop_now(preview->ha->core->loop);
	comparison_start(preview->running, SURVEY_PREVIEW, NULL, on_compared, preview);
	if (preview->num_waiters || (!preview->last && !peer_shares_policy(master)))
		survey_hurry(preview->running->surveyor);
	for (size_t i = 0; i < preview->num_waiters; i++)
		preview->waiters[i]->wants_fresh = false;
}

void preview_tick(struct preview *preview)
{
	struct ha *ha = preview->ha;
	uint64_t now = loop_now(ha->core->loop);

	if (preview->running)
		return;
	if (!master_of(preview)) {
		answer_waiters(preview, "the master is no longer in reach; try again");
		return;
	}
	if (!subnet_is_whole(ha->subnet) || subnet_is_invalid(ha->subnet) ||
	    subnet_is_alone(ha->subnet) || replica_is_warming(ha->replica) ||
	    exchange_is_pending(ha->exchange) ||
	    ((now < preview->next_preview || core_is_observer(ha->core)) && !preview->num_waiters))
		return;
	/* The survey takes PortInfo from the model. */
	if (now - ha->discovered_at > PREVIEW_PAUSE && !core_is_observer(ha->core))
		subnet_invalidate(ha->subnet, NULL);
	else
		start(preview, master_of(preview));
}

void preview_note_master(struct preview *preview, const struct peer *master)
{
	uint64_t guid = master ? master->info.guid : 0;

	if (guid == preview->master)
		return;
	cancel(preview);
	forget_preview(preview);
	preview->master = guid;
	if (master && peer_shares_policy(master))
		preview->next_preview = loop_now(preview->ha->core->loop) + SHARED_PAUSE;
}

bool preview_is_warming(const struct preview *preview, const struct peer *master)
{
	return master && master->presence == PEER_ANSWERING &&
	       (peer_shares_policy(master) ? exchange_is_pending(preview->ha->exchange) :
					     !preview->last);
}

/* OpenSM's files name sm_priority 0 whether or not anyone has chosen it. */
static bool has_priority(const struct sm_config *config)
{
	return config->sm_priority || option_source(config, option_find("sm_priority"))->flag_value;
}

bool preview_holds_back(const struct preview *preview, const struct peer *master)
{
	if (master->is_weft || master->stamp.is_present || preview->has_consent ||
	    has_priority(preview->ha->core->config))
		return false;
	return !preview->last || count_noticed(preview->last, NULL);
}

bool preview_must_hide(const struct preview *preview)
{
	const struct sm_info *self = core_self(preview->ha->core);
	const struct peer *master = master_of(preview);

	if (self->state == SM_MASTER)
		return false;
	if (master)
		return election_outranks(self, &master->info) &&
		       preview_holds_back(preview, master);
	return !preview->has_consent && !has_priority(preview->ha->core->config);
}

void preview_consent(struct preview *preview)
{
	preview->has_consent = true;
	core_post(preview->ha->core, CHANGE_ROUND_DUE);
}

const struct subnet_settings *preview_live_settings(const struct preview *preview)
{
	return preview->last && master_of(preview) && preview->last->adoption == ADOPT_ALL ?
		       &preview->last->parsed.own :
		       NULL;
}

struct sa_samples *preview_samples(struct preview *preview)
{
	return &preview->samples;
}

static void on_change(void *self, const struct change *change)
{
	struct preview *preview = self;

	if (change->kind != CHANGE_CONFIG && change->kind != CHANGE_TENANTS)
		return;
	cancel(preview);
	if (preview->last)
		preview->next_preview = 0;
}

static void describe(void *arg, json_t *status)
{
	const struct preview *preview = arg;
	const char *example = NULL;
	size_t count;

	if (!preview->last || !master_of(preview)) {
		json_object_set_new(status, "takeover", json_null());
		return;
	}
	json_object_set_new(status, "takeover", preview_json(preview));
	count = count_noticed(preview->last, &example);
	if (count && preview->ha->holds_back)
		status_warn(
			status,
			"this weftd leaves the master in charge, because hosts would notice a takeover: %s. See weft takeover --dry-run, and consent with weft takeover",
			example);
	else if (count && !core_is_observer(preview->ha->core))
		status_warn(status,
			    "hosts would notice a takeover: %s. See weft takeover --dry-run",
			    example);
}

static int check_standby(const struct preview *preview, struct error *err)
{
	if (master_of(preview))
		return 0;
	if (core_is_observer(preview->ha->core))
		return error_set(
			err,
			"this weftd is an observer, which never takes over; run that on a standby");
	if (core_self(preview->ha->core)->state == SM_MASTER)
		return error_set(err, "this weftd is master already");
	return error_set(
		err, "this weftd is %s, and knows of no master to take over from; see weft status",
		core_role_name(preview->ha->core));
}

/* Reading the fabric again is a load on it, so not everyone may ask for that. */
static struct deferred_reply *begin_survey(void *arg, const json_t *request, struct error *err)
{
	struct preview *preview = arg;
	struct waiter *waiter;

	if (check_standby(preview, err))
		return NULL;
	if (preview->num_waiters == MOST_WAITING) {
		error_format(err, "%d such requests are waiting already; try again later",
			     MOST_WAITING);
		return NULL;
	}
	waiter = xmemdup(&(struct waiter){ .wants_fresh = true }, sizeof(*waiter));
	preview->waiters[preview->num_waiters++] = waiter;
	if (preview->running && preview->running->surveyor && preview->num_waiters == 1)
		cancel(preview);
	if (!core_is_observer(preview->ha->core))
		subnet_invalidate(preview->ha->subnet, NULL);
	return &waiter->reply;
}

static json_t *run_preview(void *arg, const json_t *request, struct error *err)
{
	const struct preview *preview = arg;

	if (check_standby(preview, err))
		return NULL;
	if (preview->last)
		return preview_json(preview);
	error_format(
		err,
		"this weftd has not compared the fabric yet; run the command as root to have it do so now");
	return NULL;
}

static json_t *run_takeover(void *arg, const json_t *request, struct error *err)
{
	struct preview *preview = arg;
	struct sm_info self = *core_self(preview->ha->core);
	const struct peer *master = master_of(preview);

	if (core_is_observer(preview->ha->core)) {
		error_format(err,
			     "this weftd is an observer; to take over, start it without --observe");
		return NULL;
	}
	if (self.state != SM_MASTER && check_standby(preview, err))
		return NULL;
	for_each_peer(peer, preview->ha->peers)
		while (master && peer->presence == PEER_ANSWERING && peer->trust == PEER_TRUSTED &&
		       peer->info.state != SM_NOT_ACTIVE && self.priority <= SM_PRIORITY_MAX &&
		       !election_outranks(&self, &peer->info))
			self.priority++;
	if (self.priority > SM_PRIORITY_MAX) {
		error_format(
			err,
			"another manager has priority %d and a lower GUID; lower its priority, or stop it",
			SM_PRIORITY_MAX);
		return NULL;
	}
	preview_consent(preview);
	role_set_priority(preview->ha, self.priority);
	return json_pack("{s:i}", "priority", self.priority);
}

static const struct control_command commands[] = {
	{ .name = "preview", .run = run_preview },
	{ .name = "survey", .changes = true, .begin = begin_survey },
	{ .name = "takeover", .changes = true, .run = run_takeover },
	{ 0 },
};

struct preview *preview_create(struct ha *ha)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .describe = describe,
						    .commands = commands };
	struct preview *preview = xcalloc(1, sizeof(*preview));

	preview->ha = ha;
	core_register(ha->core, &subsystem, preview);
	return preview;
}

void preview_destroy(struct preview *preview)
{
	cancel(preview);
	forget_preview(preview);
	answer_waiters(preview, "weftd is stopping");
	sa_samples_clear(&preview->samples);
	free(preview);
}
