/* Keeps the stored keys, the configured ones and those of the ports in step. */
#include "sm/subnet/keys.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "mad/keyring.h"
#include "sm/subnet/private.h"
#include "util/alloc.h"
#include "util/digest.h"
#include "util/pack.h"
#include "util/state_dir.h"
#include "util/text.h"

struct keys {
	struct keyring *ring;
	struct key_set on_disk;
	uint64_t cables_on_disk;
	struct error trouble;	 /* why the ring is not on the disk; empty if it is */
	struct guid_map foreign; /* port GUID to its row of guid2mkey */
	uint64_t usual_foreign;
	uint64_t cursor; /* see subnet_touched() */
	size_t unprotected;
	bool is_named; /* m_key is in the configuration */
};

static const char *folder_of(const struct subnet *subnet)
{
	return state_dir_path(subnet->core->config->state_dir);
}

static struct key_search search_for(const struct subnet *subnet, const struct port *port,
				    bool beyond)
{
	const struct keys *keys = subnet->keys;
	struct key_search search =
		keyring_search_for(keys->ring, port, beyond, core_self(subnet->core)->guid);
	const struct guid_value *row = guid_map_get(&keys->foreign, search.port_guid);

	search.foreign = row ? row->value : keys->usual_foreign;
	search.is_sure &= subnet->core->config->m_key_lookup;
	search.attempts = subnet->core->config->transaction_retries + 1;
	return search;
}

uint64_t keys_choose(const struct port *port, bool beyond, const struct smp_route *route, void *arg)
{
	const struct subnet *subnet = arg;
	struct key_search search = search_for(subnet, port, beyond);

	/* Nobody else changes it, so silence means a lost packet. */
	if (core_may_write(subnet->core) && !beyond && search.likely &&
	    search.likely == keyring_m_key(subnet->keys->ring, search.port_guid) && port &&
	    end_port_of(port)->info.m_key && !discovery_is_failing(port->node))
		return search.likely;
	return keyring_try(subnet->keys->ring, &search, route);
}

static uint64_t likely_key(const struct subnet *subnet, const struct port *port)
{
	struct key_search search = search_for(subnet, port, false);

	return keyring_try(subnet->keys->ring, &search, &(struct smp_route){ 0 });
}

uint64_t keys_for_trap(const struct subnet *subnet, const struct port *port, unsigned lid)
{
	const struct keyring *ring = subnet->keys->ring;

	if (port)
		return likely_key(subnet, port);
	return keyring_m_key(ring, keyring_guid_at(ring, core_self(subnet->core)->guid,
						   &(struct smp_route){ .lid = lid }));
}

bool keys_accept(const struct subnet *subnet, uint64_t m_key, bool is_set)
{
	const struct port_info *own =
		subnet->fabric->sm_port ? &subnet->fabric->sm_port->info : NULL;
	uint64_t present = keyring_m_key(subnet->keys->ring, core_self(subnet->core)->guid);
	uint64_t held = own ? own->m_key : 0;

	if ((!present && !held) || (m_key && (m_key == present || m_key == held)))
		return true;
	return !is_set &&
	       (present || !own ? subnet->keys->ring->set.protection : own->m_key_protection) < 2;
}

struct m_key_setting keys_setting(const struct subnet *subnet, const struct port *port)
{
	const struct keys *keys = subnet->keys;
	const struct key_set *set = &keys->ring->set;
	const struct port_info *info = &port->info;
	bool is_hidden = !info->m_key && info->m_key_protection;

	if (!keys->trouble.text[0] && (keys->is_named || set->generations[0].secret))
		return (struct m_key_setting){ keyring_m_key(keys->ring, port->guid), set->lease,
					       set->protection };
	/* Every Set carries the key, so leaving it alone means writing it back. */
	return (struct m_key_setting){ is_hidden ? likely_key(subnet, port) : info->m_key,
				       info->m_key_lease, info->m_key_protection };
}

/* A configuration that is silent about m_key takes no protection away. */
static struct key_set set_for(const struct keys *keys, const struct sm_config *config)
{
	struct key_set set = keys->ring->set;

	set.sm_key = config->sm_key;
	set.sa_key = config->sa_key;
	if (!config_names(config, "m_key"))
		return set;
	key_set_rotate(&set, &(struct m_key_generation){ config->m_key, config->key_mgr_seed,
							 config->m_key_per_port });
	set.protection = config->m_key ? config->m_key_protection_level : 0;
	set.lease = config->m_key ? config->m_key_lease_period : 0;
	return set;
}

static void note_cables(struct subnet *subnet)
{
	struct node_set touched = subnet_touched(subnet, &subnet->keys->cursor);

	keyring_note_cables(subnet->keys->ring, &touched);
	node_set_clear(&touched);
}

static int store(struct subnet *subnet, const struct key_set *set, struct error *err)
{
	struct keys *keys = subnet->keys;

	if (key_set_needs_cables(set)) {
		if (subnet->fabric)
			note_cables(subnet);
		if (keys->cables_on_disk != keys->ring->cable_changes &&
		    keyring_store_cables(keys->ring, folder_of(subnet), err))
			return -1;
		keys->cables_on_disk = keys->ring->cable_changes;
	}
	if (!key_set_equal(set, &keys->on_disk) && keyring_store_set(set, folder_of(subnet), err))
		return -1;
	keys->on_disk = *set;
	keys->trouble.text[0] = '\0';
	return 0;
}

static struct key_set set_after_reload(const struct subnet *subnet, const struct sm_config *config)
{
	struct key_set set = set_for(subnet->keys, config);

	set.sm_key = core_self(subnet->core)->sm_key; /* which only a restart changes */
	return set;
}

int keys_store(struct subnet *subnet, const struct sm_config *config, struct error *err)
{
	struct key_set set = set_after_reload(subnet, config);

	return store(subnet, &set, err);
}

int keys_adopt(struct subnet *subnet, const struct sm_config *config, struct error *err)
{
	if (keys_store(subnet, config, err))
		return -1;
	subnet->keys->ring->set = set_after_reload(subnet, config);
	subnet->keys->is_named = config_names(config, "m_key");
	return 0;
}

bool keys_have_m_key(const struct subnet *subnet)
{
	return subnet->keys->ring->set.generations[0].secret;
}

uint64_t keys_sign(const struct subnet *subnet, uint64_t value)
{
	uint64_t secret = htobe64(subnet->keys->ring->set.generations[0].secret);
	uint8_t digest[DIGEST_SIZE];
	char text[32];

	if (!secret)
		return 0;
	digest_keyed(&secret, sizeof(secret), text,
		     snprintf(text, sizeof(text), "signed %016" PRIx64, value), digest);
	return unpack_number(&(struct unpacker){ .at = digest, .left = sizeof(digest) }, 8) | 1;
}

bool keys_need_cables(const struct subnet *subnet)
{
	return subnet->keys->ring->set.generations[0].per_port;
}

static void keep_stored(struct subnet *subnet)
{
	bool was_troubled = subnet->keys->trouble.text[0];

	if (store(subnet, &subnet->keys->ring->set, &subnet->keys->trouble) || !was_troubled)
		return;
	subnet_touch_all(subnet);
	for_each_node(node, subnet->fabric)
		core_post(subnet->core, CHANGE_NODE_DUE, .node = node);
	core_post(subnet->core, CHANGE_STATUS);
}

/* Before a neighbour has said who it is, the key that most ports had is the one to try. */
static void index_foreign(struct subnet *subnet)
{
	const struct sm_config *config = subnet->core->config;
	struct keys *keys = subnet->keys;
	size_t lead = 0;

	guid_map_clear(&keys->foreign);
	keys->usual_foreign = 0;
	for (size_t i = 0; i < config->num_old_m_keys; i++) {
		struct guid_value *row = &config->old_m_keys[i];

		guid_map_put(&keys->foreign, row->guid, row);
		if (!row->value)
			continue;
		if (!lead)
			keys->usual_foreign = row->value;
		lead = row->value == keys->usual_foreign ? lead + 1 : lead - 1;
	}
}

static void set_aside(const struct subnet *subnet, const struct error *why)
{
	char *path = xasprintf("%s/" STATE_KEYS, folder_of(subnet));
	char *aside = xasprintf("%s.damaged", path);

	log_warning("%s; %s", why->text,
		    rename(path, aside) ? "earlier M_Keys are not tried" :
					  "it is kept as " STATE_KEYS
					  ".damaged, and earlier M_Keys are not tried");
	free(aside);
	free(path);
}

static bool has_lease(const struct subnet *subnet)
{
	return subnet->keys->ring->set.lease && subnet->keys->ring->set.protection;
}

/* The sweep itself reads only switches. A read with the key also ends a lease that is running. */
static void sweep(struct subnet *subnet)
{
	if (subnet->keys->trouble.text[0])
		keep_stored(subnet);
	if (!has_lease(subnet))
		return;
	for_each_node(node, subnet->fabric)
		if (!node_is_switch(node))
			discovery_poll(node, POLL_SELF);
}

static void on_change(void *self, const struct change *change)
{
	struct subnet *subnet = self;
	struct notice notice;

	if (change->kind == CHANGE_LIDS_ASSIGNED ||
	    (change->kind == CHANGE_CHECKED && change->flag)) {
		keep_stored(subnet);
	} else if (change->kind == CHANGE_SWEEP) {
		sweep(subnet);
	} else if (change->kind == CHANGE_CONFIG) {
		index_foreign(subnet);
	} else if (change->kind == CHANGE_TRAP && has_lease(subnet)) {
		notice_decode(change->notice, &notice);
		if (notice.is_generic && notice.number == UMAD_SM_BAD_MKEY_TRAP)
			discovery_poll(change->port->node, POLL_SELF);
	}
}

static void find_problems(void *arg, struct problem_search *search)
{
	struct subnet *subnet = arg;
	struct keys *keys = subnet->keys;

	keys->unprotected = 0;
	if (keys->trouble.text[0]) {
		problem_report(search, "keys_not_stored", NULL,
			       "no port is given a new M_Key until the keys are stored: %s",
			       keys->trouble.text);
		return;
	}
	if (!keys->ring->set.generations[0].secret)
		return;
	for_each_node(node, search->nodes) {
		for_each_port(port, node) {
			if (!is_end_port(port) || !port_assignment(port) || port->info.m_key ||
			    port->info.m_key_protection)
				continue;
			keys->unprotected++;
			problem_keep(search, node);
		}
	}
}

/* A standby would lock itself out, or change every port's key, by taking over. */
static bool master_has_other_key(const struct subnet *subnet)
{
	const struct port *sm_port = subnet->fabric->sm_port;
	uint64_t present = keyring_m_key(subnet->keys->ring, core_self(subnet->core)->guid);

	if (core_self(subnet->core)->state != SM_STANDBY || !sm_port || !sm_port->info.sm_lid)
		return false;
	if (!sm_port->info.m_key && sm_port->info.m_key_protection)
		return true;
	return sm_port->info.m_key != present && (present || subnet->keys->is_named);
}

static void describe(void *arg, json_t *status)
{
	struct subnet *subnet = arg;
	const struct keys *keys = subnet->keys;

	if (master_has_other_key(subnet))
		status_warn(
			status,
			"the master has given this port another M_Key than ours, so a takeover would fail or change the keys; give both the same m_key");
	if (subnet->explored && !subnet->fabric->sm_port)
		status_warn(
			status,
			"a local port that is protected by another M_Key than ours does not answer either; check m_key");
	if (!keys->is_named && keys->ring->set.generations[0].secret)
		status_warn(
			status,
			"the configuration has no m_key, so ports keep the stored one; to remove it, set m_key 0");
	if (keys_need_cables(subnet) && subnet->fabric->sm_port &&
	    discovery_port_fault(subnet->fabric->sm_port) == FAULT_SILENT)
		status_warn(
			status,
			"with m_key_per_port, a protected fabric answers only a manager that knows its cables; start a weftd that has managed it, and this one will get them from there");
	if (keys->unprotected)
		status_warn(status, "the M_Key is not in place on %zu port%s", keys->unprotected,
			    plural(keys->unprotected));
}

static const struct subsystem subsystem = {
	.on_change = on_change,
	.find_problems = find_problems,
	.describe = describe,
};

static uint64_t cable_changes(void *arg)
{
	struct subnet *subnet = arg;

	return subnet->keys->ring->cable_changes;
}

static void export_cables(void *arg, struct packer *out)
{
	struct subnet *subnet = arg;

	keyring_pack_cables(subnet->keys->ring, out);
}

static int import_cables(void *arg, struct unpacker *in, struct error *err)
{
	struct subnet *subnet = arg;

	if (keyring_unpack_cables(subnet->keys->ring, in))
		return error_set(err, "a cable is malformed");
	core_post(subnet->core, CHANGE_STATUS);
	return 0;
}

/* Without the cables, a standby could not find ports that have keys of their own. */
static const struct replicated_section cables_section = {
	.name = "cables",
	.changes = cable_changes,
	.export = export_cables,
	.import = import_cables,
};

void keys_start(struct subnet *subnet)
{
	struct keys *keys = subnet->keys = xcalloc(1, sizeof(*keys));
	struct error err;

	keys->ring = keyring_create();
	if (keyring_read(keys->ring, folder_of(subnet), &err))
		set_aside(subnet, &err);
	keys->on_disk = keys->ring->set;
	keys->cables_on_disk = keys->ring->cable_changes;
	keys->ring->set = set_for(keys, subnet->core->config);
	keys->is_named = config_names(subnet->core->config, "m_key");
	index_foreign(subnet);
	keep_stored(subnet);
	core_register(subnet->core, &subsystem, subnet);
	core_register_section(subnet->core, &cables_section, subnet);
}

void keys_stop(struct subnet *subnet)
{
	guid_map_clear(&subnet->keys->foreign);
	keyring_free(subnet->keys->ring);
	free(subnet->keys);
}
