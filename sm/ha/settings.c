/* Lets a standby tell whether its configuration would give the fabric that its master's gives. */
#include "sm/ha/role.h"

#include "mad/keyring.h"
#include "sm/config/options.h"
#include "sm/config/qos_policy.h"
#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/pack.h"

/* The partitions that ports have, which after a takeover may not be those of the file. */
#define IN_FORCE "partitions in force"

static uint64_t groups_digest(const struct sm_config *config)
{
	return partitions_group_digest(config->partitions);
}

static uint64_t members_digest(const struct sm_config *config)
{
	return config->partitions->digest;
}

static uint64_t policy_digest(const struct sm_config *config)
{
	return qos_policy_digest(config->qos_policy);
}

static uint64_t tables_digest(const struct sm_config *config)
{
	uint64_t digest = 0;

	for (const struct qos_tables *tables = config->qos_tables;
	     config->qos && tables < config->qos_tables + QOS_TARGETS; tables++) {
		digest = hash_number(digest, tables->high_limit);
		digest = hash_bytes(digest, &tables->sl2vl, sizeof(tables->sl2vl));
		digest = hash_bytes(digest, &tables->vlarb_low, sizeof(tables->vlarb_low));
		digest = hash_bytes(digest, &tables->vlarb_high, sizeof(tables->vlarb_high));
	}
	return digest;
}

static uint64_t engine_digest(const struct sm_config *config)
{
	return hash_text(0, config->routing_engine ? config->routing_engine : "auto");
}

static uint64_t has_m_key(const struct sm_config *config)
{
	return hash_number(0, config->m_key != 0);
}

static uint64_t has_secret_sa_key(const struct sm_config *config)
{
	return hash_number(0, config->sa_key > KEYRING_DEFAULT_KEY);
}

/* Those without a function are keys with a number or a truth value. None may be a secret. */
static const struct setting {
	const char *name;
	uint64_t (*digest)(const struct sm_config *config);
} settings[] = {
	{ "partitions", members_digest },
	{ "multicast groups", groups_digest },
	{ "QoS policy", policy_digest },
	{ "QoS tables", tables_digest },
	{ "routing_engine", engine_digest },
	{ "m_key", has_m_key },
	{ "sa_key", has_secret_sa_key },
	{ "subnet_prefix", NULL },
	{ "lmc", NULL },
	{ "sm_sl", NULL },
	{ "part_enforce", NULL },
	{ "m_key_protection_level", NULL },
	{ "m_key_lease_period", NULL },
	{ "m_key_per_port", NULL },
	{ "sa_enhanced_trust_model", NULL },
	{ "max_op_vls", NULL },
	{ "force_link_width", NULL },
	{ "force_link_speed", NULL },
	{ "force_link_speed_ext", NULL },
	{ "subnet_timeout", NULL },
	{ "packet_life_time", NULL },
	{ "head_of_queue_lifetime", NULL },
	{ "leaf_head_of_queue_lifetime", NULL },
	{ "disable_multicast", NULL },
};

struct settings {
	uint64_t reloads;
	uint64_t master_digests[ARRAY_SIZE(settings)]; /* 0 where it has not said */
	char differences[96];
};

/* Never 0. */
static uint64_t own_digest(const struct sm_config *config, const struct setting *setting)
{
	const struct option_row *row = option_find(setting->name);

	if (setting->digest)
		return setting->digest(config) | 1;
	return hash_number(0, row->type == OPTION_BOOL ? *(bool *)option_member(config, row) :
							 *(uint64_t *)option_member(config, row));
}

static void compare(struct ha *ha)
{
	struct settings *own = ha->settings;
	size_t length = 0;

	own->differences[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(settings) && length < sizeof(own->differences); i++)
		if (own->master_digests[i] &&
		    own->master_digests[i] != own_digest(ha->core->config, &settings[i]))
			length += snprintf(own->differences + length,
					   sizeof(own->differences) - length, "%s%s",
					   length ? ", " : "", settings[i].name);
}

const char *config_differences(const struct ha *ha)
{
	return ha->settings->differences;
}

static uint64_t changes(void *arg)
{
	struct ha *ha = arg;

	return hash_number(ha->settings->reloads, pkeys_digest(ha->ports));
}

static void export_settings(void *arg, struct packer *out)
{
	struct ha *ha = arg;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		pack_text(out, settings[i].name);
		pack_number(out, own_digest(ha->core->config, &settings[i]), 8);
	}
	pack_text(out, IN_FORCE);
	pack_number(out, pkeys_digest(ha->ports), 8);
}

static int import_settings(void *arg, struct unpacker *in, struct error *err)
{
	struct ha *ha = arg;
	uint64_t digests[ARRAY_SIZE(settings)] = { 0 }, in_force = 0;

	while (in->left && !in->failed) {
		char name[UINT8_MAX + 1];
		uint64_t digest;

		unpack_text(in, name, sizeof(name));
		digest = unpack_number(in, 8);
		if (!in->failed && !strcmp(name, IN_FORCE))
			in_force = digest;
		for (size_t i = 0; i < ARRAY_SIZE(settings) && !in->failed; i++)
			if (!strcmp(name, settings[i].name))
				digests[i] = digest;
	}
	if (in->failed)
		return error_set(err, "a setting is malformed");
	memcpy(ha->settings->master_digests, digests, sizeof(digests));
	pkeys_inherit(ha->ports, in_force);
	compare(ha);
	core_post(ha->core, CHANGE_STATUS);
	return 0;
}

static const struct replicated_section section = {
	.name = "settings",
	.changes = changes,
	.export = export_settings,
	.import = import_settings,
};

void settings_note_reload(struct ha *ha)
{
	ha->settings->reloads++;
	compare(ha);
}

struct settings *settings_create(struct ha *ha)
{
	core_register_section(ha->core, &section, ha);
	return xcalloc(1, sizeof(struct settings));
}
