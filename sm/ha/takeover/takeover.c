/* Before a master sets up ports that are in use, it decides what to keep of what they hold. */
#include "sm/ha/takeover/takeover.h"

#include "sm/ha/replication/known.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/role.h"
#include "sm/ha/takeover/compare.h"
#include "sm/ha/takeover/preview.h"
#include "sm/ha/takeover/recorder.h"
#include "sm/unicast/routes.h"
#include "util/alloc.h"
#include "util/json.h"

/* Release 0.1.0 stored a digest here while it kept partitions that were not those of its file. */
#define HELD_BLOB "partitions held"

struct takeover {
	struct ha *ha;
	struct comparison *running;
	struct recorder *recorder;
	uint64_t followed;     /* the master's GUID, while we are known to have its policy */
	int64_t in_step_at_ms; /* see missed_find() */
	bool has_adopted;      /* for this model */
	bool ends_doubt;       /* once what was found is in the policy */
	bool is_healing; /* the comparison is of ports that have joined those that we manage */
	/* What the overrides were made for. */
	uint64_t overridden; /* the id of the policy */
	enum hearing hearing;
	/* Until the nodes that were surveyed are managed: */
	uint64_t suspects;
	bool has_taken_all;
};

static void cancel(struct takeover *takeover)
{
	if (takeover->running && takeover->running->missed)
		takeover->overridden = takeover->suspects = 0;
	comparison_free(takeover->running);
	takeover->running = NULL;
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

static void override(struct takeover *takeover, struct comparison *comparison)
{
	struct keeper *keeper = takeover->ha->keeper;

	for_each_item(item)
		if (takeover->is_healing && keeper_overrides(keeper, item) &&
		    !items_get(comparison->patch, item))
			json_object_set_new(comparison->patch, item_name(item),
					    json_pack("O?", items_get(comparison->items, item)));
	keeper_override(keeper, json_copy(comparison->patch));
	if (json_object_size(comparison->patch))
		missed_await(comparison->missed, takeover->ha);
}

static void on_compared(void *arg)
{
	struct takeover *takeover = arg;
	struct comparison *comparison = takeover->running;

	/* It was compared with a policy that is about to be replaced. */
	if (comparison->missed && keeper_is_catching_up(takeover->ha->keeper)) {
		cancel(takeover);
		return;
	}
	announce_adoption(takeover, comparison);
	takeover->running = NULL;
	takeover->has_adopted = true;
	takeover->has_taken_all = takeover->ends_doubt = !comparison->missed;
	if (comparison->missed)
		override(takeover, comparison);
	else
		adopt(takeover, comparison->items, comparison->patch);
	comparison_free(comparison);
}

/* Takes over @missed, which is NULL unless a change of the policy may have been missed. */
static void start(struct takeover *takeover, struct missed *missed)
{
	struct ha *ha = takeover->ha;

	takeover->running =
		comparison_create(ha, takeover->is_healing ? keeper_effective(ha->keeper) :
							     keeper_latest(ha->keeper));
	takeover->running->missed = missed;
	if (missed && !takeover->is_healing) {
		for_each_item(item)
			if (!manages_a_part(ha) || keeper_overrides(ha->keeper, item))
				missed_widen(missed, item);
		takeover->hearing = known_awaits_any(ha) ? known_hearing(ha) : HEARD_SOME;
	}
	if (missed)
		takeover->overridden = keeper_latest(ha->keeper)->id;
	comparison_start(takeover->running, 0, preview_samples(ha->preview), on_compared, takeover);
	survey_hurry(takeover->running->surveyor);
}

static bool has_override(const struct keeper *keeper)
{
	for_each_item(item)
		if (keeper_overrides(keeper, item))
			return true;
	return false;
}

static bool are_overrides_outdated(const struct takeover *takeover)
{
	const struct ha *ha = takeover->ha;

	return has_override(ha->keeper) &&
	       (takeover->overridden != keeper_latest(ha->keeper)->id ||
		(takeover->hearing == HEARD_SOME && known_hearing(ha) != HEARD_SOME));
}

/* Overrides that a merge has made are compared first, which tells whom to await. */
static bool has_heard_all(const struct takeover *takeover)
{
	const struct ha *ha = takeover->ha;

	return takeover->has_adopted && keeper_doubt(ha->keeper) == DOUBT_MISSED &&
	       (known_awaits_any(ha) ? known_hearing(ha) == HEARD_ALL : !has_override(ha->keeper));
}

void takeover_tick(struct takeover *takeover)
{
	if (core_may_write(takeover->ha->core) && !takeover->running &&
	    (has_heard_all(takeover) || are_overrides_outdated(takeover)))
		core_post(takeover->ha->core, CHANGE_ROUND_DUE);
}

static void follow(struct takeover *takeover, const struct peer *master)
{
	struct ha *ha = takeover->ha;

	takeover->followed = master->info.guid;
	takeover->in_step_at_ms = loop_wall_ms(ha->core->loop);
	/* The master must see our doubt before it sets up our ports, which a copy shows it has. */
	if (keeper_doubt(ha->keeper) == DOUBT_MISSED && !stamp_doubt(&master->stamp) &&
	    !replica_has_copy(ha->replica))
		return;
	keeper_set_doubt(ha->keeper, stamp_doubt(&master->stamp));
	if (!keeper_doubt(ha->keeper) && master->stamp.flags & STAMP_APPLIED)
		known_forget_doubt(ha);
	if (has_override(ha->keeper) && !keeper_is_catching_up(ha->keeper))
		keeper_override(ha->keeper, json_object());
}

void takeover_note_master(struct takeover *takeover, const struct peer *master)
{
	struct ha *ha = takeover->ha;
	bool has_answered = master && master->active_at;

	if (master) {
		cancel(takeover);
		preview_note_master(ha->preview, master);
	}
	takeover->followed = 0;
	if (master && exchange_is_in_step(ha->exchange, master))
		follow(takeover, master);
	else if (!keeper_latest(ha->keeper) || (has_answered && !peer_shares_policy(master)))
		keeper_set_doubt(ha->keeper, DOUBT_FOREIGN);
	preview_tick(ha->preview);
}

void takeover_note_absence(struct takeover *takeover)
{
	takeover->followed = 0;
}

uint64_t takeover_followed(const struct takeover *takeover)
{
	return takeover->followed;
}

/* Returns whether there is nothing to compare. */
static bool compare_if_needed(struct takeover *takeover)
{
	struct ha *ha = takeover->ha;
	bool has_policy = keeper_latest(ha->keeper), is_outdated = are_overrides_outdated(takeover);
	struct missed *missed =
		has_policy && keeper_doubt(ha->keeper) != DOUBT_FOREIGN ?
			missed_find(ha, takeover->followed, takeover->in_step_at_ms) :
			NULL;
	uint64_t suspects = missed ? missed_digest(missed) : 0;

	/* Another master may have applied what is still being replicated here. */
	if (missed && missed_has_ports_in_use(missed) &&
	    keeper_in_force(ha->keeper) != keeper_effective(ha->keeper)) {
		missed_free(missed);
		return false;
	}
	if (takeover->has_adopted && !is_outdated &&
	    (!suspects || suspects == takeover->suspects || takeover->has_taken_all)) {
		missed_free(missed);
		return true;
	}
	preview_note_master(ha->preview, NULL);
	if (suspects)
		keeper_set_doubt(ha->keeper, DOUBT_MISSED);
	takeover->suspects = suspects;
	takeover->is_healing = !is_outdated && manages_a_part(ha);
	takeover->has_adopted = has_policy && !suspects && !is_outdated &&
				(!keeper_doubt(ha->keeper) || has_override(ha->keeper));
	if (takeover->has_adopted)
		missed_free(missed);
	else
		start(takeover, missed);
	return takeover->has_adopted;
}

bool takeover_settle(struct takeover *takeover)
{
	struct keeper *keeper = takeover->ha->keeper;

	if (!core_may_write(takeover->ha->core))
		return true;
	if (takeover->running)
		return false;
	if (takeover->ends_doubt && has_override(keeper)) {
		keeper_set_doubt(keeper, DOUBT_MISSED);
	} else if (takeover->ends_doubt || has_heard_all(takeover)) {
		keeper_set_doubt(keeper, DOUBT_NONE);
		known_forget_doubt(takeover->ha);
	}
	takeover->ends_doubt = false;
	if (has_override(keeper) && keeper_doubt(keeper) != DOUBT_MISSED) {
		keeper_override(keeper, json_object());
		return false;
	}
	return compare_if_needed(takeover);
}

static void on_change(void *self, const struct change *change)
{
	struct takeover *takeover = self;
	struct ha *ha = takeover->ha;

	if (change->kind == CHANGE_MODEL_DROPPED) {
		if (takeover->has_adopted)
			takeover->in_step_at_ms = loop_wall_ms(ha->core->loop);
		takeover->has_adopted = false;
		cancel(takeover);
	} else if (change->kind == CHANGE_LIDS_ASSIGNED) {
		takeover->followed = takeover->suspects = 0;
		takeover->has_taken_all = false;
		known_note_managing(ha);
	} else if (change->kind == CHANGE_CONFIG || change->kind == CHANGE_TENANTS) {
		cancel(takeover);
		core_post(ha->core, CHANGE_ROUND_DUE);
	} else if (change->kind == CHANGE_CHECKED && change->flag && core_may_write(ha->core) &&
		   takeover->has_adopted &&
		   keeper_in_force(ha->keeper) == keeper_latest(ha->keeper)) {
		if (!keeper_doubt(ha->keeper))
			known_forget_doubt(ha);
		known_note_applied(ha);
		sa_samples_clear(preview_samples(ha->preview));
	}
}

static bool is_busy(void *arg)
{
	return ((const struct takeover *)arg)->running;
}

struct takeover *takeover_create(struct ha *ha)
{
	static const struct subsystem subsystem = { .on_change = on_change, .is_busy = is_busy };
	struct blob_record held = store_load_blob(ha->core->store, HELD_BLOB);
	struct takeover *takeover = xcalloc(1, sizeof(*takeover));

	takeover->ha = ha;
	takeover->in_step_at_ms = loop_wall_ms(ha->core->loop);
	if (!keeper_latest(ha->keeper) &&
	    unpack_number(&(struct unpacker){ held.data, held.size, false }, 8))
		keeper_set_doubt(ha->keeper, DOUBT_FOREIGN);
	free(held.data);
	core_register(ha->core, &subsystem, takeover);
	takeover->recorder = recorder_create(ha);
	return takeover;
}

void takeover_destroy(struct takeover *takeover)
{
	cancel(takeover);
	recorder_destroy(takeover->recorder);
	free(takeover);
}
