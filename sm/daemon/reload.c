/*
 * Reads and checks everything, stores the keys, has the policy changed, and only then replaces the
 * configuration.
 */
#include "sm/daemon/reload.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/config/options.h"
#include "sm/config/partitions.h"
#include "sm/daemon/members.h"
#include "sm/daemon/proposal.h"
#include "sm/policy/archive.h"
#include "sm/subnet/keys.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/state_dir.h"

/* The items as this manager last read them, with the GUID of its port. */
#define NOTE_FILES "files"

struct transaction {
	struct task task;
	struct reload_request request;
	struct manager *sm; /* for the loop alone */
	char *state_dir;
	struct roster *roster;
	struct sm_config fresh; /* loaded only FROM_FILES */
	json_t *named, *running, *last_read;
	bool has_policy;
	/* All NULL while this manager has no say in the policy. */
	struct policy *latest, *present, *target;
	struct proposal proposal;
	struct report report;
	json_t *reply;
};

/* Under a master that does not share its policy, the fabric has the say. */
static bool is_bystander(const struct manager *sm)
{
	return !keeper_in_force(sm->keeper) || core_is_observer(sm->core) ||
	       (keeper_doubt(sm->keeper) == DOUBT_FOREIGN && !core_may_write(sm->core));
}

static json_t *files_note(const struct manager *sm, json_t *items)
{
	return json_pack("{s:o, s:O}", "port", json_guid(core_self(sm->core)->guid), "items",
			 items);
}

static json_t *last_read(const struct manager *sm)
{
	return json_object_get(keeper_note(sm->keeper, NOTE_FILES), "items");
}

void reload_note_first_files(struct manager *sm)
{
	json_t *note = files_note(sm, sm->reload->named);

	/* The note of a state folder that was restored here is about another host's files. */
	if (!json_equal(json_object_get(note, "port"),
			json_object_get(keeper_note(sm->keeper, NOTE_FILES), "port")))
		keeper_set_note(sm->keeper, NOTE_FILES, json_incref(note));
	json_decref(note);
}

void reload_publish_names(const struct name_map *names, const char *state_dir)
{
	struct error err;

	if (name_map_publish(names, state_dir, &err))
		log_warning("commands will not show weftd's node names: %s", err.text);
}

/* A new route policy costs a round of routing. What its files say cannot be compared. */
static bool routes_alike(const struct sm_config *old, const struct sm_config *fresh)
{
	static const char *const files[] = { "lfts_file", "root_guid_file", "cn_guid_file",
					     "guid_routing_order_file" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (*(char **)option_member(old, option_find(files[i])) ||
		    *(char **)option_member(fresh, option_find(files[i])))
			return false;
	return !option_differs(old, fresh, option_find("routing_engine"));
}

/* Leaves the old configuration in the transaction. */
static void commit_files(struct transaction *act)
{
	struct manager *sm = act->sm;
	struct sm_config old, *fresh = &act->fresh;
	struct error err;

	if (keys_adopt(sm->subnet, fresh, &err)) {
		report_add(&act->report, LOG_ERR, (struct place){ 0 },
			   "the keys cannot be stored: %s", err.text);
		return;
	}
	for_each_option(row)
		if (row->needs_restart)
			option_swap(sm->config, fresh, row);
	old = *sm->config;
	*sm->config = *fresh;
	*fresh = old;
	if (routes_alike(&old, sm->config)) {
		memcpy(fresh->route_policies, sm->config->route_policies,
		       sizeof(old.route_policies));
		memcpy(sm->config->route_policies, old.route_policies, sizeof(old.route_policies));
	}
	json_decref(sm->reload->named);
	sm->reload->named = json_incref(act->named);
	sm->reload->start = act->present ? START_CHECKED : START_UNCHECKED;
	core_post(sm->core, CHANGE_CONFIG);
}

static void prepare(struct task *task, struct manager *sm)
{
	struct transaction *act = container_of(task, struct transaction, task);

	config_init_like(&act->fresh, sm->config);
	act->state_dir = xstrdup(state_dir_path(sm->config->state_dir));
	act->roster = members_take_roster(sm, false);
	act->reply = json_object();
	act->running = json_incref(sm->reload->named);
	act->last_read = json_incref(last_read(sm));
	act->has_policy = keeper_in_force(sm->keeper);
	if (is_bystander(sm))
		return;
	act->latest = policy_hold(keeper_latest(sm->keeper));
	act->present = policy_hold(keeper_effective(sm->keeper));
	act->proposal = (struct proposal){ .stored = act->latest,
					   .present = act->present,
					   .last_read = act->last_read,
					   .is_master = core_self(sm->core)->state == SM_MASTER,
					   .is_forced = act->request.force,
					   .overrides_partitions =
						   keeper_overrides(sm->keeper, ITEM_PARTITIONS) };
}

static void fail(struct transaction *act, const char *why)
{
	report_add(&act->report, LOG_ERR, (struct place){ 0 }, "%s", why);
}

static void propose_earlier(struct transaction *act)
{
	struct error err = {
		"this weftd has no say in the policy while its master is of another kind; see weft status"
	};
	struct policy *earlier =
		act->present ? archive_read(act->state_dir, act->request.generation, &err) : NULL;

	if (earlier)
		act->proposal.patch = proposal_revert(act->present, earlier);
	else
		fail(act, err.text);
	policy_release(earlier);
}

/* A start can do without the map. A reload keeps the last good configuration instead. */
static bool keeps_names(struct transaction *act)
{
	if (act->fresh.own.names || !act->fresh.node_name_map_name ||
	    !items_get(act->running, ITEM_NAMES))
		return true;
	fail(act,
	     "the node name map that is in use can no longer be read; mend it, or do not name it");
	return false;
}

static void propose_files(struct transaction *act)
{
	if (act->request.source == FROM_START) {
		act->named = json_incref(act->running);
	} else if (!config_load(&act->fresh, &act->report) && keeps_names(act)) {
		act->named = items_named_by(&act->fresh);
		act->proposal.running = act->running;
		act->proposal.settings = &act->fresh.own;
	}
	act->proposal.named = act->named;
	if (act->named && act->present)
		proposal_make(&act->proposal, &act->report);
}

static bool was_in_force(const struct transaction *act)
{
	struct subnet_settings unedited = *act->present->settings;
	json_t *comparison = json_object();
	bool is_same;

	unedited.partitions = act->proposal.unedited;
	roster_compare(act->roster, &unedited, comparison);
	is_same = !json_number_of(comparison, "membership_count");
	json_decref(comparison);
	return is_same;
}

static void review_memberships(struct transaction *act, const struct subnet_settings *settings)
{
	json_t *warnings = roster_check(act->roster, settings), *warning;
	struct line withdrawn = roster_compare(act->roster, settings, act->reply);
	size_t i;

	json_array_foreach(warnings, i, warning)
		report_warning(&act->report, (struct place){ 0 }, "%s", json_string_value(warning));
	json_decref(warnings);
	if (act->report.errors || !act->present || act->request.force)
		return;
	if (act->proposal.unedited && json_number_of(act->reply, "membership_count") &&
	    !was_in_force(act))
		proposal_refuse_partitions(
			"this host's partitions file is not what the fabric was found with, so more than your edit might change; see weft reload --dry-run",
			&act->report);
	else if (withdrawn.text[0] && json_object_size(act->proposal.patch))
		report_add(&act->report, LOG_ERR, (struct place){ 0 },
			   "this would withdraw %s. If that is meant, run %s --force",
			   withdrawn.text,
			   act->request.source == FROM_HISTORY ? "it again with" : "weft reload");
}

static void work(void *arg)
{
	struct transaction *act = arg;
	struct error err;

	if (act->request.source == FROM_HISTORY)
		propose_earlier(act);
	else
		propose_files(act);
	if (json_object_size(act->proposal.patch)) {
		act->target = policy_derive(act->present, act->proposal.patch,
					    &(struct policy_author){ 0 }, &err);
		if (!act->target)
			fail(act, err.text);
	} else if (act->proposal.patch) {
		act->target = policy_hold(act->present);
	}
	if (act->target) {
		review_memberships(act, act->target->settings);
	} else if (!act->report.errors && act->request.source == FROM_FILES) {
		review_memberships(act, &act->fresh.own);
		if (!act->has_policy && !act->request.dry_run && !act->task.is_abandoned)
			reload_publish_names(act->fresh.own.names, act->state_dir);
	}
}

static json_t *conclude(struct manager *sm, const struct reload_request *request,
			const struct report *report, json_t *reply)
{
	if (request->source == FROM_START) {
		sm->reload->start = START_CHECKED;
		core_post(sm->core, CHANGE_ROUND_DUE);
	}
	return reload_conclude(sm, request, report, reply);
}

static json_t *commit(struct transaction *act)
{
	if (!act->report.errors && !act->request.dry_run && act->request.source == FROM_FILES)
		commit_files(act);
	return conclude(act->sm, &act->request, &act->report, json_take(&act->reply));
}

static void on_edited(json_t *outcome, void *arg)
{
	struct transaction *act = arg;

	if (json_object_get(outcome, "error"))
		fail(act, json_text_of(outcome, "error"));
	else
		json_object_update(act->reply, outcome);
	json_decref(outcome);
	task_queue_finish(act->sm->reload->queue, commit(act));
}

/* Returns whether on_edited() is to follow. */
static bool edit_policy(struct transaction *act)
{
	struct policy_edit edit = { .rank = RANK_ACT,
				    .who = act->request.who,
				    .base = act->latest,
				    .is_forced = act->request.force ||
						 act->request.source == FROM_HISTORY };
	json_t *note = act->proposal.now_read ? files_note(act->sm, act->proposal.now_read) : NULL;
	struct deferred_reply *reply;
	struct error err;

	if (!json_object_size(act->proposal.patch)) {
		if (note)
			keeper_set_note(act->sm->keeper, NOTE_FILES, note);
		return false;
	}
	if (act->request.source == FROM_HISTORY)
		line_format(&edit.what, "a return to generation %" PRIu64, act->request.generation);
	else
		line_format(&edit.what, "%s",
			    act->request.source == FROM_START ? "a start with edited files" :
			    act->request.force		      ? "a forced reload" :
								"a reload");
	edit.patch = json_incref(act->proposal.patch);
	edit.notes = json_pack("{s:o*}", NOTE_FILES, note);
	reply = keeper_edit(act->sm->keeper, &edit, &err);
	if (reply)
		*reply = (struct deferred_reply){ on_edited, act };
	else
		fail(act, err.text);
	return reply;
}

static void describe(struct transaction *act)
{
	const struct manager *sm = act->sm;
	bool has_files = act->request.source == FROM_FILES;
	const struct subnet_settings *before =
		act->target ? act->present->settings : &sm->config->own;
	const struct subnet_settings *after = act->target ? act->target->settings : &act->fresh.own;

	reload_describe_changes(has_files ? sm->config : NULL, &act->fresh, before, after,
				act->reply);
	if (json_object_get(act->proposal.patch, POLICY_DRAINS))
		json_array_append_new(json_object_get(act->reply, "changed"),
				      json_string(POLICY_DRAINS));
	if (before->qos && !after->qos)
		report_warning(
			&act->report, (struct place){ 0 },
			"without qos, ports keep the VLs and arbitration that they have; for the defaults, reload with \"qos TRUE\" and no qos_ keys");
	if (!act->target && keeper_doubt(sm->keeper) == DOUBT_FOREIGN &&
	    json_object_size(act->named))
		report_warning(
			&act->report, (struct place){ 0 },
			"the master does not share its policy, so a takeover keeps what the fabric holds; to apply these files instead, run weft reload --force after it");
}

static json_t *finish(struct task *task, struct manager *sm)
{
	struct transaction *act = container_of(task, struct transaction, task);
	bool has_files = act->request.source == FROM_FILES;
	struct error err;

	if (act->target || (has_files && !act->report.errors))
		describe(act);
	if (act->report.errors || act->request.dry_run)
		return commit(act);
	if (has_files && keys_store(sm->subnet, &act->fresh, &err))
		report_add(&act->report, LOG_ERR, (struct place){ 0 },
			   "the keys cannot be stored: %s", err.text);
	else if (edit_policy(act))
		return NULL;
	return commit(act);
}

static json_t *time_out(struct manager *sm, const struct task *task, unsigned seconds)
{
	struct report report = { 0 };
	json_t *reply;

	report_add(&report, LOG_ERR, (struct place){ 0 },
		   "the files were not read within %u s; check that their file systems respond",
		   seconds);
	reply = conclude(sm, &((const struct transaction *)task)->request, &report, json_object());
	report_clear(&report);
	return reply;
}

static void release(void *arg)
{
	struct transaction *act = arg;

	if (act->roster)
		config_free(&act->fresh);
	roster_free(act->roster);
	policy_release(act->latest);
	policy_release(act->present);
	policy_release(act->target);
	report_clear(&act->report);
	json_decref(act->named);
	json_decref(act->running);
	json_decref(act->last_read);
	partitions_free(act->proposal.unedited);
	json_decref(act->proposal.patch);
	json_decref(act->proposal.now_read);
	json_decref(act->reply);
	free(act->state_dir);
	free(act);
}

struct deferred_reply *reload_begin(struct manager *sm, const struct reload_request *request,
				    struct error *err)
{
	static const struct task_kind kind = { prepare, work, finish, time_out, release };
	struct transaction *act = xcalloc(1, sizeof(*act));

	act->task.kind = &kind;
	act->request = *request;
	act->sm = sm;
	return task_queue_add(sm->reload->queue, &act->task, err);
}

void manager_reload(struct manager *sm)
{
	struct error err;

	if (!reload_begin(sm, &(struct reload_request){ .who = { "SIGHUP" } }, &err))
		log_warning("not reloading: %s", err.text);
}

static bool has_edits(const struct manager *sm)
{
	for_each_item(item)
		if (items_get(sm->reload->named, item) &&
		    !json_equal(items_get(sm->reload->named, item), items_get(last_read(sm), item)))
			return true;
	return false;
}

bool reload_settle(struct manager *sm)
{
	struct reload *reload = sm->reload;
	struct error unused;

	if (reload->start != START_UNCHECKED)
		return reload->start == START_CHECKED;
	reload->start = START_CHECKED;
	if (is_bystander(sm))
		keeper_set_note(sm->keeper, NOTE_FILES, files_note(sm, reload->named));
	else if (has_edits(sm))
		reload->start = reload_begin(sm, &(struct reload_request){ .source = FROM_START },
					     &unused) ?
					START_CHECKING :
					START_UNCHECKED;
	return reload->start != START_CHECKING;
}
