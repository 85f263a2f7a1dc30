/* The first step of the queue is the one that runs. Acts then wait in a second queue. */
#include "sm/policy/keeper.h"

#include <string.h>
#include <sys/queue.h>

#include "sm/policy/archive.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/state_dir.h"

#define MOST_ACTS      64
#define CHANGES_LOGGED 10

#define STORING_PATIENCE (10 * NS_PER_SEC)
/* Without progress, and in all. */
#define REPLICATION_PATIENCE (5 * NS_PER_SEC)
#define REPLICATION_LIMIT    (30 * NS_PER_SEC)

#define NOTE_DOUBT "doubt"

/* An edit, an offer or an override. */
struct step {
	STAILQ_ENTRY(step) link;
	struct keeper *keeper;
	struct deferred_reply reply;
	struct policy_edit edit;
	struct policy_author author;
	struct policy_offer offer;
	uint64_t began;
	/* The job takes from and the override, and gives the rest. */
	struct policy *from, *next, *effective;
	json_t *override;
	bool has_two_beginnings;
	struct error failure;
};

STAILQ_HEAD(steps, step);

struct keeper {
	struct core *core;
	struct archive *archive;
	struct policy *latest;
	struct policy *effective; /* the latest with the override */
	struct policy *in_force;
	json_t *override, *notes;
	struct policy_author self;
	struct replication_view replication;
	struct steps queue, replicating;
	unsigned num_acts;
	struct job *job;
	struct timer storing, patience; /* each runs while acts wait for that */
};

static bool is_act(const struct step *step)
{
	return step->edit.rank == RANK_ACT;
}

static void answer(struct step *step, json_t *reply)
{
	struct deferred_reply to = step->reply;

	if (!json_object_get(reply, "error"))
		json_object_update(reply, step->edit.reply);
	step->keeper->num_acts -= is_act(step);
	policy_release((struct policy *)step->edit.base);
	policy_release(step->from);
	policy_release(step->next);
	policy_release(step->effective);
	json_decref(step->edit.patch);
	json_decref(step->edit.notes);
	json_decref(step->edit.reply);
	json_decref(step->override);
	free((void *)step->offer.text);
	free(step);
	if (to.deliver)
		to.deliver(reply, to.arg);
	else
		json_decref(reply);
}

static struct step *take_first(struct steps *steps)
{
	struct step *step = STAILQ_FIRST(steps);

	if (step)
		STAILQ_REMOVE_HEAD(steps, link);
	return step;
}

static json_t *refusal(const char *why)
{
	return json_pack("{s:o}", "error", json_line(why));
}

/* The same edit on two managers at once is no clash. */
static bool has_moved_on(const struct step *step)
{
	for_each_item(item)
		if (step->edit.base && items_get(step->edit.patch, item) &&
		    !json_equal(items_get(step->edit.patch, item),
				items_get(step->from->items, item)) &&
		    step->edit.base->settings->digests[item] != step->from->settings->digests[item])
			return true;
	return false;
}

static struct policy *make_edited(struct step *step)
{
	if (!step->from && is_act(step))
		error_format(&step->failure,
			     "this weftd has no policy yet; try again when it has read the fabric");
	else if (step->from && (step->edit.is_first || has_moved_on(step)))
		error_format(&step->failure, "the policy was changed meanwhile; try again");
	else if (!step->from || step->author.ends_overrides ||
		 !policy_has_patch(step->from, step->edit.patch))
		return policy_derive(step->from, step->edit.patch, &step->author, &step->failure);
	else
		return policy_hold(step->from);
	return NULL;
}

static struct policy *make_offered(struct step *step)
{
	struct policy *other = policy_parse(step->offer.text, step->offer.size, &step->failure),
		      *next = NULL;
	bool is_newer, is_older;

	if (!other)
		return NULL;
	is_newer = policy_includes(other, step->from);
	is_older = policy_includes(step->from, other);
	if (other->id != step->offer.id)
		error_format(&step->failure, "it is not the one that was announced");
	else if (is_newer && !is_older)
		next = policy_hold(other);
	else if (is_newer == is_older && step->offer.may_merge && other->id != step->from->id)
		next = policy_merge(step->from, other, &step->author, &step->failure);
	else
		next = policy_hold(step->from);
	step->has_two_beginnings = step->from && !policy_is_related(step->from, other);
	policy_release(other);
	return next;
}

/*
 * A manager that met no other has taken its policy from the fabric. A history from elsewhere
 * outranks that, but may be older than what the fabric holds.
 */
static void keep_found_items(struct step *step)
{
	for_each_item(item)
		if (policy_has_found(step->from, item) && !items_get(step->override, item) &&
		    !policy_has_found(step->next, item) &&
		    step->from->settings->digests[item] != step->next->settings->digests[item])
			json_object_set(step->override, item_name(item),
					items_get(step->from->items, item));
}

static void make_next(void *arg)
{
	struct step *step = arg;

	if (step->edit.make_patch)
		step->edit.patch = step->from ? step->edit.make_patch(step->from, &step->author,
								      step->edit.arg) :
						json_object();
	for_each_item(item)
		if (is_act(step) && items_get(step->edit.patch, item) &&
		    (item != ITEM_PARTITIONS || step->edit.is_forced))
			step->author.ends_overrides |=
				!json_object_del(step->override, item_name(item));
	step->next = step->offer.text ? make_offered(step) :
		     step->edit.patch ? make_edited(step) :
					policy_hold(step->from);
	if (!step->next)
		return;
	if (step->has_two_beginnings)
		keep_found_items(step);
	if (!json_object_size(step->override))
		step->effective = policy_hold(step->next);
	else if ((step->effective =
			  policy_derive(step->next, step->override, &step->author, &step->failure)))
		step->effective->parsed.own.has_overrides = true;
}

static bool settings_differ(const struct subnet_settings *a, const struct subnet_settings *b)
{
	return memcmp(a->digests, b->digests, sizeof(a->digests)) != 0 ||
	       !a->tenants != !b->tenants || a->has_qos_classes != b->has_qos_classes;
}

static void put_in_force(struct keeper *keeper)
{
	struct policy *old = keeper->in_force, *next = keeper->effective;
	bool is_reconfigured, has_other_tenants;

	if (old == next)
		return;
	is_reconfigured = !old || settings_differ(old->settings, next->settings);
	has_other_tenants = old && old->settings->tenants != next->settings->tenants;
	core_post(keeper->core, CHANGE_POLICY, .policy = next,
		  .flag = !is_reconfigured &&
			  json_equal(json_object_get(old->items, POLICY_DRAINS),
				     json_object_get(next->items, POLICY_DRAINS)));
	keeper->in_force = policy_hold(next);
	keeper->core->policy = next->settings;
	if (is_reconfigured)
		core_post(keeper->core, CHANGE_CONFIG);
	if (has_other_tenants)
		core_post(keeper->core, CHANGE_TENANTS, .policy = old);
	policy_release(old);
	core_post(keeper->core, CHANGE_STATUS);
}

static void finish_replicating(void *arg)
{
	struct keeper *keeper = arg;
	struct steps done = STAILQ_HEAD_INITIALIZER(done);

	timer_stop(&keeper->patience);
	STAILQ_CONCAT(&done, &keeper->replicating);
	put_in_force(keeper);
	for (struct step *step; (step = take_first(&done));)
		answer(step, json_pack("{s:I, s:o}", "generation",
				       (json_int_t)keeper->latest->generation, "not_replicated",
				       keeper->replication.list_lacking(keeper->replication.self)));
	core_post(keeper->core, CHANGE_ROUND_DUE);
	core_post(keeper->core, CHANGE_WORK_ENDED);
}

void keeper_note_progress(struct keeper *keeper)
{
	const struct step *oldest = STAILQ_FIRST(&keeper->replicating);
	bool waits = oldest && loop_now(keeper->core->loop) - oldest->began < REPLICATION_LIMIT &&
		     keeper->replication.is_behind(keeper->replication.self);

	if (oldest)
		timer_start(&keeper->patience, waits ? REPLICATION_PATIENCE : 0);
}

static void log_change(const struct keeper *keeper, const json_t *entry)
{
	json_t *what;
	size_t i;

	journal(keeper->core, LOG_INFO, "policy", NULL, NULL, "generation %lld of the policy: %s",
		json_number_of(entry, "generation"), policy_describe_change(entry).text);
	json_array_foreach(json_object_get(entry, "set_aside"), i, what)
		journal(keeper->core, LOG_WARNING, "policy_set_aside", NULL, NULL,
			"two managers changed the policy while they were apart, so this is set aside: %s",
			json_string_value(what));
}

static void log_changes(const struct keeper *keeper, const struct step *step)
{
	const json_t *log = json_object_get(step->next->json, "log");
	size_t count = json_array_size(log);

	for (size_t i = count - MIN(count, step->from ? CHANGES_LOGGED : 1); i < count; i++)
		if (!policy_has_seen(step->from, json_array_get(log, i)))
			log_change(keeper, json_array_get(log, i));
}

static void accept_step(struct keeper *keeper, struct step *step)
{
	bool is_overridden = json_object_size(step->override);

	log_changes(keeper, step);
	policy_release(keeper->latest);
	policy_release(keeper->effective);
	json_decref(keeper->override);
	keeper->latest = policy_hold(step->next);
	keeper->effective = policy_hold(step->effective);
	keeper->override = json_incref(step->override);
	json_object_update(keeper->notes, step->edit.notes);
	if (step->offer.text && !step->from)
		keeper_set_doubt(keeper, step->offer.doubt);
	if (step->has_two_beginnings && is_overridden && !keeper_doubt(keeper))
		keeper_set_doubt(keeper, DOUBT_MISSED);
	if (step->edit.is_forced && !is_overridden && keeper_doubt(keeper) == DOUBT_MISSED)
		keeper_set_doubt(keeper, DOUBT_NONE);
}

static void run_next(struct keeper *keeper);
static void store(struct keeper *keeper);

static void end_step(struct keeper *keeper)
{
	struct step *step = take_first(&keeper->queue);

	if (!step->failure.text[0] && step->effective)
		accept_step(keeper, step);
	else if (step->offer.text && step->failure.text[0])
		log_warning("another manager's policy is ignored: %s", step->failure.text);
	if (!is_act(step) && STAILQ_EMPTY(&keeper->replicating))
		put_in_force(keeper);
	/* An act that failed may have reached the disk, or may yet. */
	if (is_act(step) ? step->failure.text[0] && step->next : keeper->latest != step->from)
		store(keeper);
	run_next(keeper);
	if (is_act(step) && !step->failure.text[0])
		STAILQ_INSERT_TAIL(&keeper->replicating, step, link);
	else
		answer(step, step->failure.text[0] ? refusal(step->failure.text) : json_object());
	core_post(keeper->core, CHANGE_POLICY_STORED);
	core_post(keeper->core, CHANGE_WORK_ENDED);
	keeper_note_progress(keeper);
}

/* While an act is being stored, so are the notes that go with it. */
static void store(struct keeper *keeper)
{
	const struct step *act =
		timer_pending(&keeper->storing) ? STAILQ_FIRST(&keeper->queue) : NULL;
	json_t *notes = json_copy(keeper->notes);

	if (act)
		json_object_update(notes, act->edit.notes);
	archive_put(keeper->archive, act ? act->next : keeper->latest, notes);
	json_decref(notes);
}

static void on_stored(const char *failure, void *arg)
{
	struct keeper *keeper = arg;
	struct step *act = timer_pending(&keeper->storing) ? STAILQ_FIRST(&keeper->queue) : NULL;

	if (!act) {
		core_post(keeper->core, CHANGE_POLICY_STORED);
		core_post(keeper->core, CHANGE_WORK_ENDED);
		return;
	}
	timer_stop(&keeper->storing);
	if (failure && !archive_holds(keeper->archive, act->next))
		error_format(&act->failure, "the policy cannot be stored, so it stays as it is: %s",
			     failure);
	end_step(keeper);
}

static void on_storing_too_slow(void *arg)
{
	struct keeper *keeper = arg;

	error_format(
		&STAILQ_FIRST(&keeper->queue)->failure,
		"the policy was not stored within %d s, so it stays as it is; check the disk of the state folder",
		(int)(STORING_PATIENCE / NS_PER_SEC));
	end_step(keeper);
}

static void on_made(void *arg)
{
	struct step *step = arg;
	struct keeper *keeper = step->keeper;

	keeper->job = NULL;
	if (!is_act(step) || step->failure.text[0]) {
		end_step(keeper);
		return;
	}
	timer_start(&keeper->storing, STORING_PATIENCE);
	store(keeper);
}

static void run_next(struct keeper *keeper)
{
	struct step *step = STAILQ_FIRST(&keeper->queue);

	if (!step || keeper->job || timer_pending(&keeper->storing))
		return;
	step->began = loop_now(keeper->core->loop);
	step->from = policy_hold(keeper->latest);
	if (!step->override)
		step->override = json_copy(keeper->override);
	step->author = keeper->self;
	step->author.who = step->edit.who;
	step->author.what = step->edit.what;
	step->author.rank = step->edit.rank;
	step->author.time_ms = loop_wall_ms(keeper->core->loop);
	keeper->job = job_start(keeper->core->loop, make_next, on_made, step);
}

static struct step *add_step(struct keeper *keeper, const struct step *wanted)
{
	struct step *step = xmemdup(wanted, sizeof(*wanted));

	step->keeper = keeper;
	step->edit.base = policy_hold(step->edit.base);
	keeper->num_acts += is_act(step);
	STAILQ_INSERT_TAIL(&keeper->queue, step, link);
	run_next(keeper);
	return step;
}

struct deferred_reply *keeper_edit(struct keeper *keeper, const struct policy_edit *edit,
				   struct error *err)
{
	if (edit->rank != RANK_ACT || keeper->num_acts < MOST_ACTS)
		return &add_step(keeper, &(struct step){ .edit = *edit })->reply;
	json_decref(edit->patch);
	json_decref(edit->notes);
	json_decref(edit->reply);
	error_format(err, "%d changes of the policy are waiting already; try again later",
		     MOST_ACTS);
	return NULL;
}

void keeper_offer(struct keeper *keeper, const struct policy_offer *offer)
{
	struct step step = { .edit.what = { "a merge of two histories" }, .offer = *offer };

	step.offer.text = xmemdup(offer->text, offer->size);
	add_step(keeper, &step);
}

void keeper_override(struct keeper *keeper, json_t *patch)
{
	add_step(keeper,
		 &(struct step){ .edit.what = { "what the fabric held after another master" },
				 .override = patch });
}

bool keeper_overrides(const struct keeper *keeper, enum item item)
{
	return items_get(keeper->override, item);
}

const struct policy *keeper_latest(const struct keeper *keeper)
{
	return keeper->latest;
}

const struct policy *keeper_in_force(const struct keeper *keeper)
{
	return keeper->in_force;
}

const struct policy *keeper_effective(const struct keeper *keeper)
{
	return keeper->effective;
}

bool keeper_has_stored(const struct keeper *keeper)
{
	return archive_holds(keeper->archive, keeper->latest);
}

const char *keeper_trouble(const struct keeper *keeper)
{
	return archive_trouble(keeper->archive);
}

bool keeper_is_catching_up(const struct keeper *keeper)
{
	const struct step *step;

	STAILQ_FOREACH(step, &keeper->queue, link)
		if (!is_act(step))
			return true;
	return false;
}

const json_t *keeper_note(const struct keeper *keeper, const char *name)
{
	return json_object_get(keeper->notes, name);
}

void keeper_set_note(struct keeper *keeper, const char *name, json_t *value)
{
	if (json_equal(value, keeper_note(keeper, name))) {
		json_decref(value);
		return;
	}
	json_object_set_new(keeper->notes, name, value);
	store(keeper);
}

enum policy_doubt keeper_doubt(const struct keeper *keeper)
{
	return json_number_of(keeper->notes, NOTE_DOUBT) & (DOUBT_FOREIGN | DOUBT_MISSED);
}

void keeper_set_doubt(struct keeper *keeper, enum policy_doubt doubt)
{
	if (doubt != keeper_doubt(keeper))
		keeper_set_note(keeper, NOTE_DOUBT, json_integer(doubt));
}

void keeper_set_replication(struct keeper *keeper, const struct replication_view *view)
{
	keeper->replication = *view;
}

void keeper_set_name(struct keeper *keeper, const char *name)
{
	snprintf(keeper->self.manager, sizeof(keeper->self.manager), "%s", name);
}

static bool is_busy(void *arg)
{
	const struct keeper *keeper = arg;

	return !STAILQ_EMPTY(&keeper->queue) || !STAILQ_EMPTY(&keeper->replicating);
}

static void describe(void *arg, json_t *status)
{
	const struct keeper *keeper = arg;

	json_object_set_new(status, "policy",
			    json_pack("{s:I, s:b}", "generation",
				      (json_int_t)(keeper->latest ? keeper->latest->generation : 0),
				      "stored", keeper_has_stored(keeper)));
	if (keeper->latest && keeper_trouble(keeper))
		status_warn(status, "the policy cannot be stored, so it cannot be changed here: %s",
			    keeper_trouble(keeper));
	for_each_item(item)
		if (keeper->latest && keeper_overrides(keeper, item))
			status_warn(
				status,
				"the fabric keeps the %s that the last master gave it, since this weftd may have missed a change of the policy; start that manager. If it is gone for good, weft policy show prints what the fabric has, and this applies the stored policy instead: weft policy revert %" PRIu64,
				item_title(item), keeper->latest->generation);
}

struct keeper *keeper_create(struct core *core)
{
	static const struct subsystem subsystem = { .is_busy = is_busy, .describe = describe };
	struct keeper *keeper = xcalloc(1, sizeof(*keeper));

	keeper->core = core;
	keeper->override = json_object();
	STAILQ_INIT(&keeper->queue);
	STAILQ_INIT(&keeper->replicating);
	timer_init(&keeper->storing, core->loop, on_storing_too_slow, keeper);
	timer_init(&keeper->patience, core->loop, finish_replicating, keeper);
	/* A restored state folder must not count again where its manager has counted before. */
	snprintf(keeper->self.run, sizeof(keeper->self.run), "%016" PRIx64,
		 hash_number(core_self(core)->guid, loop_wall_ms(core->loop)));
	snprintf(keeper->self.manager, sizeof(keeper->self.manager), "0x%016" PRIx64,
		 core_self(core)->guid);
	if (archive_open(&keeper->archive, core->loop, state_dir_path(core->config->state_dir),
			 &keeper->latest, &keeper->notes, on_stored, keeper))
		keeper_set_doubt(keeper, DOUBT_FOREIGN);
	keeper->effective = policy_hold(keeper->latest);
	keeper->in_force = policy_hold(keeper->latest);
	core->policy = keeper->latest ? keeper->latest->settings : &core->config->own;
	core_register(core, &subsystem, keeper);
	return keeper;
}

void keeper_stop(struct keeper *keeper)
{
	struct step *step;

	if (keeper->job)
		job_cancel(keeper->job);
	keeper->job = NULL;
	timer_stop(&keeper->patience);
	if (timer_pending(&keeper->storing)) {
		timer_stop(&keeper->storing);
		store(keeper);
	}
	while ((step = take_first(&keeper->replicating)))
		answer(step,
		       refusal("weftd is stopping; the change is stored, and takes effect when a master has it"));
	while ((step = take_first(&keeper->queue)))
		answer(step, refusal("weftd is stopping"));
}

void keeper_destroy(struct keeper *keeper)
{
	archive_close(keeper->archive);
	policy_release(keeper->latest);
	policy_release(keeper->effective);
	policy_release(keeper->in_force);
	json_decref(keeper->override);
	json_decref(keeper->notes);
	free(keeper);
}
