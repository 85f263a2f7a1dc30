/* Runs one survey and comparison at a time: for a preview as standby, for real as a new master. */
#include "sm/ha/takeover/takeover.h"

#include <string.h>

#include "sm/config/options.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/role.h"
#include "sm/ha/takeover/compare.h"
#include "sm/ha/takeover/recorder.h"
#include "sm/unicast/routes.h"
#include "util/alloc.h"
#include "util/json.h"

/* Between previews: at least this, and this many times as long as the last one took. */
#define PREVIEW_PAUSE	     (30 * NS_PER_SEC)
#define PREVIEW_PAUSE_FACTOR 4
/* A master that shares its policy leaves little to find. */
#define SHARED_PAUSE (300 * NS_PER_SEC)

#define MOST_WAITING 32

/* Release 0.1.0 stored a digest here while it kept partitions that were not those of its file. */
#define HELD_BLOB "partitions held"

struct waiter {
	struct deferred_reply reply;
	bool wants_fresh; /* so a preview that is under way will not do */
};

struct takeover {
	struct ha *ha;
	struct surveyor *surveyor;
	struct job *job;
	struct comparison *running; /* while either of those is */
	bool is_for_real, is_healing;
	uint64_t overridden; /* the id of the policy that the overrides were made for */
	uint64_t began;

	struct comparison *preview; /* the last, without its survey */
	struct sa_samples samples;  /* of the last whose SA answered */
	uint64_t previewed_at, next_preview;
	struct waiter *waiters[MOST_WAITING];
	size_t num_waiters;

	uint64_t master;   /* its GUID */
	uint64_t followed; /* the same, while we are known to have its policy */
	bool has_consent;
	bool ends_doubt; /* once what was found is in the policy */
	struct recorder *recorder;
	bool has_adopted; /* for this model */
	/* Until the nodes that were surveyed are managed: */
	uint64_t suspects;
	bool has_taken_all;
};

static void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	if (comparison->patch)
		config_free(&comparison->parsed);
	survey_release(comparison->survey);
	missed_free(comparison->missed);
	route_policy_free(comparison->route_policies[0]);
	route_policy_free(comparison->route_policies[1]);
	json_decref(comparison->items);
	json_decref(comparison->patch);
	json_decref(comparison->differences);
	free(comparison);
}

static void cancel(struct takeover *takeover)
{
	if (takeover->running && takeover->running->missed)
		takeover->overridden = 0;
	if (takeover->surveyor)
		survey_cancel(takeover->surveyor);
	if (takeover->job)
		job_cancel(takeover->job);
	comparison_free(takeover->running);
	takeover->surveyor = NULL;
	takeover->job = NULL;
	takeover->running = NULL;
}

static size_t count_noticed(const struct comparison *preview, const char **example)
{
	const json_t *difference;
	size_t i, count = 0;

	json_array_foreach(preview->differences, i, difference)
		if (json_flag_of(difference, "noticed") && !count++ && example)
			*example = json_text_of(difference, "text");
	return count;
}

static json_t *preview_json(const struct takeover *takeover)
{
	const struct comparison *preview = takeover->preview;

	return json_pack(
		"{s:b, s:o, s:b, s:I}", "noticed", count_noticed(preview, NULL) > 0, "differences",
		json_deep_copy(preview->differences), "holds_back", takeover->ha->holds_back,
		"age_ms",
		(json_int_t)((loop_now(takeover->ha->core->loop) - takeover->previewed_at) /
			     NS_PER_MS));
}

/* With @refusal all get that; without, those for whom the last preview will do get it. */
static void answer_waiters(struct takeover *takeover, const char *refusal)
{
	size_t left = 0;

	for (size_t i = 0; i < takeover->num_waiters; i++) {
		struct waiter *waiter = takeover->waiters[i];

		if (waiter->wants_fresh && !refusal) {
			takeover->waiters[left++] = waiter;
			continue;
		}
		if (waiter->reply.deliver)
			waiter->reply.deliver(refusal ? json_pack("{s:s}", "error", refusal) :
							preview_json(takeover),
					      waiter->reply.arg);
		free(waiter);
	}
	takeover->num_waiters = left;
}

static void forget_preview(struct takeover *takeover)
{
	comparison_free(takeover->preview);
	takeover->preview = NULL;
	takeover->next_preview = 0;
}

static bool shares_policy(const struct peer *master)
{
	return master->stamp.is_present && master->stamp.is_signed;
}

static const struct peer *master_of(const struct takeover *takeover)
{
	const struct peer *peer = peers_find(takeover->ha->peers, takeover->master);

	return peer && peer->presence == PEER_ANSWERING && peer->info.state == SM_MASTER &&
			       core_self(takeover->ha->core)->state != SM_MASTER ?
		       peer :
		       NULL;
}

static void finish_preview(struct takeover *takeover, struct comparison *preview)
{
	uint64_t now = loop_now(takeover->ha->core->loop);
	const struct peer *master = master_of(takeover);
	struct sa_samples *sa = &preview->survey->sa;

	if (!sa->is_silent) {
		sa_samples_clear(&takeover->samples);
		takeover->samples = sa_samples_copy(sa);
	}
	forget_preview(takeover);
	takeover->next_preview =
		now + MAX(master && shares_policy(master) ? SHARED_PAUSE : PREVIEW_PAUSE,
			  PREVIEW_PAUSE_FACTOR * (now - takeover->began));
	survey_release(preview->survey);
	preview->survey = NULL;
	takeover->preview = preview;
	takeover->previewed_at = now;
	answer_waiters(takeover, NULL);
}

static void announce_adoption(const struct takeover *takeover, const struct comparison *comparison)
{
	const json_t *difference;
	size_t i;

	json_array_foreach(comparison->differences, i, difference)
		journal(takeover->ha->core, LOG_INFO, "adopted", NULL, NULL, "%s",
			json_text_of(difference, "text"));
}

/* If another manager's policy has come first, that is the one to compare the fabric with. */
static void on_adopted(json_t *reply, void *arg)
{
	struct takeover *takeover = arg;

	if (json_object_get(reply, "error"))
		takeover->has_adopted = takeover->has_taken_all = false;
	json_decref(reply);
}

/* A first policy has this manager's own items too. */
static void adopt(struct takeover *takeover, json_t *items, const json_t *found)
{
	struct keeper *keeper = takeover->ha->keeper;
	struct policy_edit edit = { .patch = routes_drains_patch(takeover->ha->routes),
				    .rank = RANK_FOUND };
	bool is_first = !keeper_latest(keeper);
	struct error unused;

	json_object_update(edit.patch, is_first ? items : (json_t *)found);
	line_format(&edit.what, "%s",
		    !is_first ? "what the fabric held after another kind of master" :
		    json_object_size(found) ?
				"the first master's settings, and what the fabric held" :
				"the first master's settings");
	edit.is_first = is_first;
	*keeper_edit(keeper, &edit, &unused) = (struct deferred_reply){ on_adopted, takeover };
}

static void finish_for_real(struct takeover *takeover, struct comparison *comparison)
{
	struct keeper *keeper = takeover->ha->keeper;

	announce_adoption(takeover, comparison);
	takeover->has_adopted = true;
	takeover->has_taken_all = !comparison->missed;
	if (comparison->missed) {
		for_each_item(item)
			if (takeover->is_healing && keeper_overrides(keeper, item) &&
			    !items_get(comparison->patch, item))
				json_object_set_new(
					comparison->patch, item_name(item),
					json_pack("O?", items_get(comparison->items, item)));
		keeper_override(keeper, json_copy(comparison->patch));
		if (!json_object_size(comparison->patch))
			keeper_set_doubt(keeper, DOUBT_NONE);
	} else {
		adopt(takeover, comparison->items, comparison->patch);
		takeover->ends_doubt = true;
	}
	comparison_free(comparison);
}

static void compare(void *arg)
{
	compare_run(((struct takeover *)arg)->running);
}

static void on_compared(void *arg)
{
	struct takeover *takeover = arg;
	struct comparison *comparison = takeover->running;

	takeover->job = NULL;
	takeover->running = NULL;
	if (takeover->is_for_real)
		finish_for_real(takeover, comparison);
	else
		finish_preview(takeover, comparison);
	core_post(takeover->ha->core, CHANGE_ROUND_DUE);
}

static void on_surveyed(struct survey *survey, void *arg)
{
	struct takeover *takeover = arg;

	takeover->surveyor = NULL;
	takeover->running->survey = survey;
	if (takeover->is_for_real)
		survey->sa = sa_samples_copy(&takeover->samples);
	survey_add_sampled_groups(survey);
	takeover->job = job_start(takeover->ha->core->loop, compare, on_compared, takeover);
}

static void start(struct takeover *takeover, bool is_for_real)
{
	struct ha *ha = takeover->ha;
	const struct policy *policy = is_for_real && takeover->is_healing ?
					      keeper_in_force(ha->keeper) :
					      keeper_latest(ha->keeper);
	const struct peer *master = master_of(takeover);
	struct comparison *comparison = xmalloc(sizeof(*comparison));
	unsigned scope = is_for_real ? 0 : SURVEY_PREVIEW;

	*comparison = (struct comparison){
		.items = policy ? json_copy((json_t *)policy->items) :
				  items_named_by(ha->core->config),
		.adoption = keeper_doubt(ha->keeper) ? ADOPT_ALL :
			    policy		     ? ADOPT_NOTHING :
						       ADOPT_ABSENT,
		.route_policies = { route_policy_hold(ha->core->config->route_policies[0]),
				    route_policy_hold(ha->core->config->route_policies[1]) },
		.is_foreign = master && !master->is_weft && !master->stamp.is_present,
		.missed = is_for_real && policy && keeper_doubt(ha->keeper) == DOUBT_MISSED ?
				  missed_create(ha, takeover->is_healing) :
				  NULL,
	};
	if (!is_for_real || compare_may_adopt(comparison, ITEM_PARTITIONS))
		scope |= items_get(comparison->items, ITEM_PARTITIONS) ? SURVEY_ALL_PKEYS :
									 SURVEY_PKEYS;
	if (comparison->missed)
		takeover->overridden = keeper_latest(ha->keeper)->id;
	takeover->running = comparison;
	takeover->is_for_real = is_for_real;
	takeover->began = loop_now(ha->core->loop);
	takeover->surveyor = survey_start(ha, scope, on_surveyed, takeover);
	if (is_for_real || takeover->num_waiters ||
	    (!takeover->preview && !(master && shares_policy(master))))
		survey_hurry(takeover->surveyor);
	for (size_t i = 0; i < takeover->num_waiters; i++)
		takeover->waiters[i]->wants_fresh = false;
}

static bool has_override(const struct keeper *keeper)
{
	for_each_item(item)
		if (keeper_overrides(keeper, item))
			return true;
	return false;
}

void takeover_tick(struct takeover *takeover)
{
	struct ha *ha = takeover->ha;
	uint64_t now = loop_now(ha->core->loop);

	if (takeover->running)
		return;
	if (core_may_write(ha->core) && has_override(ha->keeper) &&
	    !exchange_is_pending(ha->exchange) && missed_nothing(ha))
		keeper_override(ha->keeper, json_object());
	if (!master_of(takeover)) {
		answer_waiters(takeover, "the master is no longer in reach; try again");
		return;
	}
	if (!subnet_is_whole(ha->subnet) || subnet_is_invalid(ha->subnet) ||
	    subnet_is_alone(ha->subnet) || replica_is_warming(ha->replica) ||
	    exchange_is_pending(ha->exchange) ||
	    (now < takeover->next_preview && !takeover->num_waiters))
		return;
	/* The survey takes PortInfo from the model. */
	if (now - ha->discovered_at > PREVIEW_PAUSE)
		subnet_invalidate(ha->subnet, NULL);
	else
		start(takeover, false);
}

static void follow(struct takeover *takeover, const struct peer *master)
{
	struct ha *ha = takeover->ha;

	takeover->followed = master->info.guid;
	keeper_set_doubt(ha->keeper,
			 master->stamp.flags >> STAMP_DOUBT_SHIFT & (DOUBT_FOREIGN | DOUBT_MISSED));
	if (!keeper_doubt(ha->keeper) && master->stamp.flags & STAMP_APPLIED)
		exchange_forget_losses(ha->exchange);
	if (has_override(ha->keeper) && !keeper_is_catching_up(ha->keeper))
		keeper_override(ha->keeper, json_object());
}

void takeover_note_master(struct takeover *takeover, const struct peer *master)
{
	struct ha *ha = takeover->ha;
	bool has_answered = master && master->active_at;

	if (master && master->info.guid != takeover->master) {
		cancel(takeover);
		forget_preview(takeover);
		takeover->master = master->info.guid;
		if (shares_policy(master))
			takeover->next_preview = loop_now(ha->core->loop) + SHARED_PAUSE;
	}
	takeover->followed = 0;
	if (master && exchange_is_in_step(ha->exchange, master))
		follow(takeover, master);
	else if (!keeper_latest(ha->keeper) || (has_answered && !shares_policy(master)))
		keeper_set_doubt(ha->keeper, DOUBT_FOREIGN);
	takeover_tick(takeover);
}

void takeover_note_absence(struct takeover *takeover)
{
	takeover->followed = 0;
}

bool takeover_is_warming(const struct takeover *takeover, const struct peer *master)
{
	return master && master->presence == PEER_ANSWERING &&
	       (shares_policy(master) ? exchange_is_pending(takeover->ha->exchange) :
					!takeover->preview);
}

/* OpenSM's files name sm_priority 0 whether or not anyone has chosen it. */
static bool has_priority(const struct sm_config *config)
{
	return config->sm_priority || option_source(config, option_find("sm_priority"))->flag_value;
}

bool takeover_holds_back(const struct takeover *takeover, const struct peer *master)
{
	if (master->is_weft || master->stamp.is_present || takeover->has_consent ||
	    has_priority(takeover->ha->core->config))
		return false;
	return !takeover->preview || count_noticed(takeover->preview, NULL);
}

bool takeover_must_hide(const struct takeover *takeover)
{
	const struct sm_info *self = core_self(takeover->ha->core);
	const struct peer *master = master_of(takeover);

	if (self->state == SM_MASTER)
		return false;
	if (master)
		return election_outranks(self, &master->info) &&
		       takeover_holds_back(takeover, master);
	return !takeover->has_consent && !has_priority(takeover->ha->core->config);
}

void takeover_consent(struct takeover *takeover)
{
	takeover->has_consent = true;
	core_post(takeover->ha->core, CHANGE_ROUND_DUE);
}

bool takeover_settle(struct takeover *takeover)
{
	struct keeper *keeper = takeover->ha->keeper;
	uint64_t suspects = 0;
	bool is_outdated;

	if (!core_may_write(takeover->ha->core))
		return true;
	if (takeover->ends_doubt)
		keeper_set_doubt(keeper, DOUBT_NONE);
	takeover->ends_doubt = false;
	if (takeover->running && takeover->is_for_real)
		return false;
	/* The doubt has ended while they were being made. */
	if (has_override(keeper) && keeper_doubt(keeper) != DOUBT_MISSED) {
		keeper_override(keeper, json_object());
		return false;
	}
	if (keeper_latest(keeper) && keeper_doubt(keeper) != DOUBT_FOREIGN)
		suspects = missed_suspect(takeover->ha, takeover->followed);
	is_outdated = has_override(keeper) && takeover->overridden != keeper_latest(keeper)->id;
	if (takeover->has_adopted && !is_outdated &&
	    (!suspects || suspects == takeover->suspects || takeover->has_taken_all))
		return true;
	cancel(takeover);
	forget_preview(takeover);
	if (suspects)
		keeper_set_doubt(keeper, DOUBT_MISSED);
	takeover->suspects = suspects;
	takeover->master = 0;
	takeover->is_healing =
		!is_outdated && managed(subnet_fabric(takeover->ha->subnet)->sm_port->node);
	takeover->has_adopted = keeper_latest(keeper) && !suspects && !is_outdated &&
				(!keeper_doubt(keeper) || has_override(keeper));
	if (!takeover->has_adopted)
		start(takeover, true);
	return takeover->has_adopted;
}

const struct subnet_settings *takeover_live_settings(const struct takeover *takeover)
{
	return takeover->preview && master_of(takeover) &&
			       takeover->preview->adoption == ADOPT_ALL ?
		       &takeover->preview->parsed.own :
		       NULL;
}

static void on_change(void *self, const struct change *change)
{
	struct takeover *takeover = self;
	struct ha *ha = takeover->ha;

	if (change->kind == CHANGE_MODEL_DROPPED) {
		takeover->has_adopted = false;
		if (takeover->is_for_real)
			cancel(takeover);
	} else if (change->kind == CHANGE_LIDS_ASSIGNED) {
		takeover->followed = takeover->suspects = 0;
		takeover->has_taken_all = false;
	} else if (change->kind == CHANGE_CONFIG) {
		cancel(takeover);
		if (takeover->preview)
			takeover->next_preview = 0;
		core_post(ha->core, CHANGE_ROUND_DUE);
	} else if (change->kind == CHANGE_CHECKED && change->flag && core_may_write(ha->core) &&
		   takeover->has_adopted &&
		   keeper_in_force(ha->keeper) == keeper_latest(ha->keeper)) {
		exchange_forget_losses(ha->exchange);
		exchange_note_applied(ha->exchange);
		sa_samples_clear(&takeover->samples);
	}
}

static bool is_busy(void *arg)
{
	const struct takeover *takeover = arg;

	return takeover->running && takeover->is_for_real;
}

static void describe(void *arg, json_t *status)
{
	const struct takeover *takeover = arg;
	const char *example = NULL;
	size_t count;

	if (!takeover->preview || !master_of(takeover)) {
		json_object_set_new(status, "takeover", json_null());
		return;
	}
	json_object_set_new(status, "takeover", preview_json(takeover));
	count = count_noticed(takeover->preview, &example);
	if (count && takeover->ha->holds_back)
		status_warn(
			status,
			"this weftd leaves the master in charge, because hosts would notice a takeover: %s. See weft takeover --dry-run, and consent with weft takeover",
			example);
	else if (count)
		status_warn(status,
			    "hosts would notice a takeover: %s. See weft takeover --dry-run",
			    example);
}

static int check_standby(const struct takeover *takeover, struct error *err)
{
	if (master_of(takeover))
		return 0;
	if (core_self(takeover->ha->core)->state == SM_MASTER)
		return error_set(err, "this weftd is master already");
	return error_set(
		err, "this weftd is %s, and knows of no master to take over from; see weft status",
		core_role_name(takeover->ha->core));
}

/* Reading the fabric again is a load on it, so not everyone may ask for that. */
static struct deferred_reply *begin_survey(void *arg, const json_t *request, struct error *err)
{
	struct takeover *takeover = arg;
	struct waiter *waiter;

	if (check_standby(takeover, err))
		return NULL;
	if (takeover->num_waiters == MOST_WAITING) {
		error_format(err, "%d such requests are waiting already; try again later",
			     MOST_WAITING);
		return NULL;
	}
	waiter = xmemdup(&(struct waiter){ .wants_fresh = true }, sizeof(*waiter));
	takeover->waiters[takeover->num_waiters++] = waiter;
	if (takeover->surveyor && takeover->num_waiters == 1)
		cancel(takeover);
	subnet_invalidate(takeover->ha->subnet, NULL);
	return &waiter->reply;
}

static json_t *run_preview(void *arg, const json_t *request, struct error *err)
{
	const struct takeover *takeover = arg;

	if (check_standby(takeover, err))
		return NULL;
	if (takeover->preview)
		return preview_json(takeover);
	error_format(
		err,
		"this weftd has not compared the fabric yet; run the command as root to have it do so now");
	return NULL;
}

static json_t *run_takeover(void *arg, const json_t *request, struct error *err)
{
	struct takeover *takeover = arg;
	struct sm_info self = *core_self(takeover->ha->core);
	const struct peer *master = master_of(takeover);

	if (self.state != SM_MASTER && check_standby(takeover, err))
		return NULL;
	for_each_peer(peer, takeover->ha->peers)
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
	takeover_consent(takeover);
	role_set_priority(takeover->ha, self.priority);
	return json_pack("{s:i}", "priority", self.priority);
}

static const struct control_command commands[] = {
	{ .name = "preview", .run = run_preview },
	{ .name = "survey", .changes = true, .begin = begin_survey },
	{ .name = "takeover", .changes = true, .run = run_takeover },
	{ 0 },
};

struct takeover *takeover_create(struct ha *ha)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .describe = describe,
						    .commands = commands };
	struct blob_record held = store_load_blob(ha->core->store, HELD_BLOB);
	struct takeover *takeover = xcalloc(1, sizeof(*takeover));

	takeover->ha = ha;
	if (!keeper_latest(ha->keeper) &&
	    unpack_number(&(struct unpacker){ held.data, held.size, false }, 8))
		keeper_set_doubt(ha->keeper, DOUBT_FOREIGN);
	free(held.data);
	missed_check_restore(ha);
	core_register(ha->core, &subsystem, takeover);
	takeover->recorder = recorder_create(ha);
	return takeover;
}

void takeover_destroy(struct takeover *takeover)
{
	cancel(takeover);
	forget_preview(takeover);
	answer_waiters(takeover, "weftd is stopping");
	recorder_destroy(takeover->recorder);
	sa_samples_clear(&takeover->samples);
	free(takeover);
}
