/*
 * The subnet's settings as JSON, in which the policy is stored and exchanged. They come in items,
 * each of which changes as a whole:
 *
 *	{ "qos": { "keys": { "qos": "TRUE", "qos_sl2vl": "0,1" }, "file": "its text" }, ... }
 *
 * An item that is absent has the defaults. "found" marks one that was read from the live fabric.
 */
#ifndef SM_CONFIG_ITEMS_H
#define SM_CONFIG_ITEMS_H

#include <jansson.h>

#include "sm/config/config.h"

#define for_each_item(item) for (enum item(item) = ITEM_NONE + 1; (item) < ITEMS; (item)++)

/* Its name in JSON and in commands. */
const char *item_name(enum item item);
/* For the middle of a sentence, after "the". */
const char *item_title(enum item item);

static inline json_t *items_get(const json_t *items, enum item item)
{
	return json_object_get(items, item_name(item));
}

/* For the items before ITEM_PARTITIONS, which are one number each. */
static inline uint64_t item_number(const struct subnet_settings *settings, enum item item)
{
	return item == ITEM_PREFIX ? settings->subnet_prefix :
	       item == ITEM_LMC	   ? settings->lmc :
				     settings->sm_sl;
}

/* Fills in what follows from the other members. */
void subnet_settings_finish(struct subnet_settings *settings, struct report *report);

/* Whether @config names @item, even if it gives it the default; and a new object of all such. */
bool config_names_item(const struct sm_config *config, enum item item);
json_t *items_named_by(const struct sm_config *config);

/* A new value with the keys that @settings has for @item, and with @file unless that is NULL. */
json_t *item_of(const struct subnet_settings *settings, enum item item, const char *file);

/*
 * Fills in config->own, after config_init(). @items must outlast it. Returns 0, or -1 with the
 * first error.
 */
int items_parse(struct sm_config *config, const json_t *items, struct error *err);

#endif
