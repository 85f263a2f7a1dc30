/* Compares three values of each item: the files' now, the files' when last read, and the policy's.
 */
#include "sm/daemon/proposal.h"

#include "sm/config/partitions_edit.h"
#include "util/json.h"

/* Items that are parsed only if their text does not settle a question. */
struct version {
	const json_t *items;
	const struct subnet_settings *settings;
	struct sm_config parsed;
	bool is_parsed;
};

struct versions {
	struct version now, base, present;
};

static const struct subnet_settings *settings_of(struct version *version)
{
	struct error unused;

	if (!version->settings) {
		config_init(&version->parsed);
		items_parse(&version->parsed, version->items, &unused);
		version->settings = &version->parsed.own;
		version->is_parsed = true;
	}
	return version->settings;
}

static void version_clear(struct version *version)
{
	if (version->is_parsed)
		config_free(&version->parsed);
}

static bool agree(struct version *a, struct version *b, enum item item)
{
	return json_equal(items_get(a->items, item), items_get(b->items, item)) ||
	       settings_of(a)->digests[item] == settings_of(b)->digests[item];
}

static void refuse(enum item item, const char *why, struct report *report)
{
	report_add(
		report, LOG_ERR, (struct place){ 0 },
		"%s. Start from what weft policy show %s prints, or apply this host's version with weft reload --force",
		why, item_name(item));
}

void proposal_refuse_partitions(const char *why, struct report *report)
{
	refuse(ITEM_PARTITIONS, why, report);
}

/* No value is a safe default for a live subnet, but QoS and names end with their settings. */
static void consider_unnamed(struct proposal *proposal, struct versions *versions, enum item item,
			     struct report *report)
{
	if (!items_get(proposal->running, item) || !items_get(proposal->present->items, item))
		return;
	if ((item == ITEM_QOS || item == ITEM_NAMES) &&
	    (proposal->is_forced || agree(&versions->base, &versions->present, item))) {
		json_object_set_new(proposal->patch, item_name(item), json_null());
		json_object_del(proposal->now_read, item_name(item));
	} else {
		report_warning(
			report, (struct place){ 0 },
			"this host's settings no longer give the %s, so the policy's value stays",
			item_title(item));
	}
}

/* Each of these three returns whether the item belongs in the patch. */
static bool consider_unedited(const struct proposal *proposal, enum item item,
			      struct report *report)
{
	if (!proposal->running)
		return false;
	if (item == ITEM_PARTITIONS && proposal->is_master) {
		refuse(item,
		       "this host's partitions file is outdated: it has not been edited, and the subnet has other partitions",
		       report);
		return true;
	}
	report_warning(
		report, (struct place){ 0 },
		"the policy differs from this host's files in the %s, which were not edited there; the policy stays, unless you run weft reload --force",
		item_title(item));
	return false;
}

static bool consider_new(const struct proposal *proposal, enum item item, struct report *report)
{
	struct line why = { "" };

	if (!items_get(proposal->present->items, item) ||
	    (item == ITEM_PARTITIONS && proposal->present->settings->partitions->is_found &&
	     !proposal->overrides_partitions))
		return true;
	line_format(&why,
		    "this host's files now give the %s, for which the policy has another value",
		    item_title(item));
	refuse(item, why.text, report);
	return true;
}

static bool would_undo(const struct subnet_settings *base, const struct subnet_settings *present,
		       const struct subnet_settings *edited, struct line *example)
{
	if (present->part_enforce != base->part_enforce &&
	    edited->part_enforce == base->part_enforce)
		line_format(example, "this host still has the earlier part_enforce");
	else if (present->allow_both_pkeys != base->allow_both_pkeys &&
		 edited->allow_both_pkeys == base->allow_both_pkeys)
		line_format(example, "this host still has the earlier allow_both_pkeys");
	else
		return partitions_would_undo(base->partitions, present->file_partitions,
					     edited->partitions, example);
	return true;
}

static bool consider_edited(struct proposal *proposal, struct versions *versions, enum item item,
			    struct report *report)
{
	struct line why = { "" }, example;

	if (item < ITEM_PARTITIONS || agree(&versions->base, &versions->present, item))
		return true;
	if (item == ITEM_PARTITIONS &&
	    (proposal->overrides_partitions || policy_has_found(proposal->present, item)))
		proposal->unedited = partitions_hold(settings_of(&versions->base)->partitions);
	if (item != ITEM_PARTITIONS)
		line_format(
			&why,
			"this host's %s are outdated: the policy's have changed since they were last read here",
			item_title(item));
	else if (!policy_has_found(proposal->stored, item) &&
		 would_undo(settings_of(&versions->base), proposal->stored->settings,
			    settings_of(&versions->now), &example))
		line_format(
			&why,
			"this host's partitions file is outdated, and would undo a later change: %s",
			example.text);
	if (why.text[0])
		refuse(item, why.text, report);
	return true;
}

static bool consider(struct proposal *proposal, struct versions *versions, enum item item,
		     struct report *report)
{
	if (agree(&versions->now, &versions->present, item))
		return false;
	if (proposal->is_forced)
		return true;
	if (!items_get(proposal->last_read, item))
		return consider_new(proposal, item, report);
	if (agree(&versions->now, &versions->base, item))
		return consider_unedited(proposal, item, report);
	return consider_edited(proposal, versions, item, report);
}

void proposal_make(struct proposal *proposal, struct report *report)
{
	struct versions versions = {
		.now = { .items = proposal->named, .settings = proposal->settings },
		.base = { .items = proposal->last_read },
		.present = { .items = proposal->present->items,
			     .settings = proposal->present->settings },
	};

	proposal->patch = json_object();
	proposal->now_read = json_object();
	json_object_update(proposal->now_read, (json_t *)proposal->last_read);
	json_object_update(proposal->now_read, (json_t *)proposal->named);
	for_each_item(item) {
		if (!items_get(proposal->named, item))
			consider_unnamed(proposal, &versions, item, report);
		else if (consider(proposal, &versions, item, report))
			json_object_set(proposal->patch, item_name(item),
					items_get(proposal->named, item));
	}
	version_clear(&versions.now);
	version_clear(&versions.base);
}

static json_t *revert_drains(json_t *present, json_t *earlier)
{
	json_t *patch = json_object(), *drain;
	const char *key;

	json_object_foreach(present, key, drain)
		if (!json_object_get(earlier, key))
			json_object_set_new(patch, key, json_null());
	json_object_foreach(earlier, key, drain)
		if (!json_object_get(present, key))
			json_object_set(patch, key, drain);
	return patch;
}

json_t *proposal_revert(const struct policy *present, const struct policy *earlier)
{
	json_t *patch = json_object(),
	       *drains = revert_drains(json_object_get(present->items, POLICY_DRAINS),
				       json_object_get(earlier->items, POLICY_DRAINS));

	for_each_item(item) {
		json_t *value = json_incref(items_get(earlier->items, item));

		/* Without the item or tenants, ports would keep the keys that they have. */
		if (!value)
			value = item == ITEM_PARTITIONS && !present->settings->tenants ?
					item_of(earlier->settings, item, PARTITIONS_OPEN) :
					json_null();
		if (present->settings->digests[item] != earlier->settings->digests[item])
			json_object_set(patch, item_name(item), value);
		json_decref(value);
	}
	if (json_object_size(drains))
		json_object_set(patch, POLICY_DRAINS, drains);
	json_decref(drains);
	return patch;
}
