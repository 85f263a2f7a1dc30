/*
 * Lets a standby tell whether its own settings are its master's. Digests of the policy are sent
 * too, because a standby of release 0.1.0 goes by them.
 */
#include "sm/ha/role.h"

#include "mad/keyring.h"
#include "sm/config/options.h"
#include "sm/config/qos_policy.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/pack.h"

#define IN_FORCE "partitions in force"

/* The digest of a feature that is off. It is not sent, just as by a release without the feature. */
#define OFF 1

static uint64_t groups_digest(const struct core *core)
{
	return partitions_group_digest(core->policy->partitions);
}

static uint64_t members_digest(const struct core *core)
{
	return core->policy->partitions->digest;
}

static uint64_t policy_digest(const struct core *core)
{
	return qos_policy_digest(core->policy->qos_policy);
}

static uint64_t tables_digest(const struct core *core)
{
	uint64_t digest = 0;

	for (const struct qos_tables *tables = core->policy->qos_tables;
	     core->policy->qos && tables < core->policy->qos_tables + QOS_TARGETS; tables++) {
		digest = hash_number(digest, tables->high_limit);
		digest = hash_bytes(digest, &tables->sl2vl, sizeof(tables->sl2vl));
		digest = hash_bytes(digest, &tables->vlarb_low, sizeof(tables->vlarb_low));
		digest = hash_bytes(digest, &tables->vlarb_high, sizeof(tables->vlarb_high));
	}
	return digest;
}

static uint64_t engine_digest(const struct core *core)
{
	return hash_text(0, core->config->routing_engine ? core->config->routing_engine : "auto");
}

static uint64_t congestion_digest(const struct core *core)
{
	return core->config->congestion_control ? cc_digest(&core->config->cc) : OFF;
}

static uint64_t has_m_key(const struct core *core)
{
	return hash_number(0, core->config->m_key != 0);
}

static uint64_t has_secret_sa_key(const struct core *core)
{
	return hash_number(0, core->config->sa_key > KEYRING_DEFAULT_KEY);
}

static uint64_t virtualization_digest(const struct core *core)
{
	return core->config->virt_enabled == VIRT_MANAGED ? OFF << 1 : OFF;
}

/* Those without a function are keys with a number or a truth value. None may be a secret. */
static const struct setting {
	const char *name;
	uint64_t (*digest)(const struct core *core);
	enum {
		SETTING_OWN,
		SETTING_FEATURE, /* its own too, but sent only while it is not OFF */
		SETTING_POLICY,
	} kind;
} settings[] = {
	{ "partitions", members_digest, SETTING_POLICY },
	{ "multicast groups", groups_digest, SETTING_POLICY },
	{ "QoS policy", policy_digest, SETTING_POLICY },
	{ "QoS tables", tables_digest, SETTING_POLICY },
	{ "routing_engine", engine_digest, SETTING_OWN },
	{ "congestion control", congestion_digest, SETTING_FEATURE },
	{ "m_key", has_m_key, SETTING_OWN },
	{ "sa_key", has_secret_sa_key, SETTING_OWN },
	{ "subnet_prefix", NULL, SETTING_POLICY },
	{ "lmc", NULL, SETTING_POLICY },
	{ "sm_sl", NULL, SETTING_POLICY },
	{ "part_enforce", NULL, SETTING_POLICY },
	{ "m_key_protection_level", NULL, SETTING_OWN },
	{ "m_key_lease_period", NULL, SETTING_OWN },
	{ "m_key_per_port", NULL, SETTING_OWN },
	{ "sa_enhanced_trust_model", NULL, SETTING_OWN },
	{ "max_op_vls", NULL, SETTING_OWN },
	{ "force_link_width", NULL, SETTING_OWN },
	{ "force_link_speed", NULL, SETTING_OWN },
	{ "force_link_speed_ext", NULL, SETTING_OWN },
	{ "subnet_timeout", NULL, SETTING_OWN },
	{ "packet_life_time", NULL, SETTING_OWN },
	{ "head_of_queue_lifetime", NULL, SETTING_OWN },
	{ "leaf_head_of_queue_lifetime", NULL, SETTING_OWN },
	{ "disable_multicast", NULL, SETTING_OWN },
	{ "virt_enabled", virtualization_digest, SETTING_FEATURE },
};

struct settings {
	uint64_t reloads;
	uint64_t master_digests[ARRAY_SIZE(settings)]; /* 0 where it has not said */
	char differences[96];
};

/* Never 0. */
static uint64_t own_digest(const struct core *core, const struct setting *setting)
{
	const struct option_row *row = option_find(setting->name);
	const void *member;

	if (setting->digest)
		return setting->digest(core) | 1;
	member = row->item ? option_of_settings(core->policy, row) :
			     option_member(core->config, row);
	return hash_number(0, row->type == OPTION_BOOL ? *(const bool *)member :
							 *(const uint64_t *)member);
}

static void compare(struct ha *ha)
{
	struct settings *own = ha->settings;
	size_t length = 0;

	own->differences[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(settings) && length < sizeof(own->differences); i++)
		if (own->master_digests[i] && settings[i].kind != SETTING_POLICY &&
		    own->master_digests[i] != own_digest(ha->core, &settings[i]))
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

	return ha->settings->reloads;
}

static void export_settings(void *arg, struct packer *out)
{
	struct ha *ha = arg;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (settings[i].kind == SETTING_FEATURE &&
		    own_digest(ha->core, &settings[i]) == OFF)
			continue;
		pack_text(out, settings[i].name);
		pack_number(out, own_digest(ha->core, &settings[i]), 8);
	}
	pack_text(out, IN_FORCE);
	pack_number(out, ha->core->policy->partitions->digest, 8);
}

static int import_settings(void *arg, struct unpacker *in, struct error *err)
{
	struct ha *ha = arg;
	uint64_t digests[ARRAY_SIZE(settings)] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].kind == SETTING_FEATURE)
			digests[i] = OFF;
	while (in->left && !in->failed) {
		char name[UINT8_MAX + 1];
		uint64_t digest;

		unpack_text(in, name, sizeof(name));
		digest = unpack_number(in, 8);
		for (size_t i = 0; i < ARRAY_SIZE(settings) && !in->failed; i++)
			if (!strcmp(name, settings[i].name))
				digests[i] = digest;
	}
	if (in->failed)
		return error_set(err, "a setting is malformed");
	memcpy(ha->settings->master_digests, digests, sizeof(digests));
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
