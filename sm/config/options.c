/* Every option, declared once. */
#include "sm/config/options.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "mad/smp.h"
#include "util/alloc.h"
#include "util/text.h"

#define KEY(member, kind) .key = #member, .offset = offsetof(struct sm_config, member), .type = kind
#define BOOL(member)	  KEY(member, OPTION_BOOL)
#define TEXT(member)	  KEY(member, OPTION_TEXT)
#define NUMBER(member, first, least, most) \
	KEY(member, OPTION_NUMBER), .initial = (first), .min = (least), .max = (most)
#define FLAG(short_flag, long_flag, name) \
	.letter = (short_flag), .flag = (long_flag), .argument = (name)

/* clang-format off */
const struct option_row option_table[] = {
	{ KEY(guid, OPTION_HEX), .max = UINT64_MAX, FLAG('g', "guid", "GUID"),
	  .help = "the local port to use; by default the first InfiniBand port with link" },
	{ TEXT(device), FLAG(0, "device", "NAME"),
	  .help = "the local device to use, such as mlx5_0" },
	{ NUMBER(port, 0, 0, NODE_MAX_PORTS), FLAG(0, "port", "N"),
	  .help = "the port of that device" },
	{ TEXT(state_dir), FLAG(0, "state-dir", "DIR"), .flag_only = true,
	  .help = "where fabric.db and the sockets go (or $WEFT_STATE_DIR)" },
	{ TEXT(config_file), FLAG('F', "config", "FILE"), .flag_only = true,
	  .help = "read keys from FILE, one \"key value\" a line; flags override it" },
	{ NUMBER(sm_priority, 0, 0, 15), FLAG('p', "priority", "N"),
	  .help = "the highest priority becomes master" },
	{ NUMBER(lmc, 0, 0, 7), FLAG('l', "lmc", "N"),
	  .help = "give each adapter port 2^N LIDs" },
	{ BOOL(reassign_lids), FLAG('r', "reassign_lids", NULL),
	  .help = "number all ports afresh, which interrupts traffic" },
	{ NUMBER(sweep_interval, 10, 0, 86400), FLAG('s', "sweep", "SECONDS"),
	  .help = "time between light sweeps; 0 relies on traps alone" },
	{ NUMBER(transaction_timeout, SMP_DEFAULT_TIMEOUT_MS, 1, 60000), FLAG('t', "timeout", "MS"),
	  .help = "how long to wait for a reply before asking again" },
	{ NUMBER(transaction_retries, SMP_DEFAULT_RETRIES, 0, SMP_RETRIES_MAX), FLAG(0, "retries", "N"),
	  .help = "how often to ask again" },
	{ NUMBER(max_wire_smps, SMP_DEFAULT_WINDOW, 0, UINT32_MAX), FLAG('n', "maxsmps", "N"),
	  .help = "SMPs in flight; 0, or more than 64, means 64" },
	{ NUMBER(max_smps_per_device, SMP_DEFAULT_DEVICE_WINDOW, 1, SMP_WINDOW_MAX),
	  .help = "SMPs in flight to one device" },
	{ TEXT(routing_engine), FLAG('R', "routing_engine", "NAME"),
	  .help = "auto (the default), layered, minhop, file, or one of OpenSM's names" },
	{ TEXT(lfts_file), FLAG('U', "lfts_file", "FILE"),
	  .help = "the tables for -R file" },
	{ TEXT(root_guid_file), FLAG('a', "root_guid_file", "FILE"),
	  .help = "the switches at the top of the tree" },
	{ TEXT(cn_guid_file), FLAG('u', "cn_guid_file", "FILE"),
	  .help = "the ports of compute nodes" },
	{ TEXT(guid_routing_order_file), FLAG('X', "guid_routing_order_file", "FILE"),
	  .help = "the order in which ports are routed" },
	{ BOOL(qos), FLAG('Q', "qos", NULL),
	  .help = "let routing use several lanes" },
	{ TEXT(partition_config_file), FLAG('P', "Pconfig", "FILE"),
	  .help = "refused: this version cannot set up partitions" },
	{ TEXT(qos_policy_file), FLAG('Y', "qos_policy_file", "FILE"),
	  .help = "refused: this version cannot apply a QoS policy" },
	{ KEY(subnet_prefix, OPTION_HEX), .initial = UINT64_C(0xfe80000000000000), .min = 1,
	  .max = UINT64_MAX, FLAG(0, "subnet_prefix", "HEX"),
	  .help = "the upper half of every GID" },
	{ KEY(sm_key, OPTION_SECRET), .initial = 1, .max = UINT64_MAX,
	  .help = "the key by which subnet managers know each other" },
	{ KEY(m_key, OPTION_SECRET), .max = UINT64_MAX,
	  .help = "the key that every SMP carries and every port is given" },
	{ NUMBER(m_key_lease_period, 0, 0, UINT16_MAX),
	  .help = "seconds after a wrong key until a port drops its protection; 0 is never" },
	{ NUMBER(m_key_protection_level, 0, 0, 3),
	  .help = "without the key: 0 may read it, 1 may read all else, 2 and 3 nothing" },
	{ NUMBER(subnet_timeout, 18, 0, 31),
	  .help = "the longest trip across the subnet, 4.096 us * 2^N" },
	{ NUMBER(packet_life_time, 18, 1, 31),
	  .help = "a packet's life in a switch, 4.096 us * 2^N; above 19 unlimited" },
	{ NUMBER(head_of_queue_lifetime, 18, 1, 31),
	  .help = "the same at the head of a queue towards a switch" },
	{ NUMBER(leaf_head_of_queue_lifetime, 16, 1, 31),
	  .help = "the same towards an adapter or router" },
	{ NUMBER(vl_stall_count, 7, 1, 7),
	  .help = "packets that expire in a row before a lane towards a switch stalls" },
	{ NUMBER(leaf_vl_stall_count, 7, 1, 7),
	  .help = "the same towards an adapter or router" },
	{ NUMBER(local_phy_errors_threshold, 8, 0, 15),
	  .help = "physical errors before a port retrains" },
	{ NUMBER(overrun_errors_threshold, 8, 0, 15),
	  .help = "buffer overruns before a port retrains" },
	{ NUMBER(max_op_vls, 5, 1, 5),
	  .help = "the most lanes on a link: 1 to 5 for 1, 2, 4, 8 or 15" },
	{ TEXT(log_file), FLAG('f', "log_file", "FILE"),
	  .help = "append the log to FILE, or \"stdout\", instead of standard error" },
	{ BOOL(once), FLAG('o', "once", NULL), .flag_only = true,
	  .help = "bring the fabric up and exit, with 1 if anything is left wrong" },
	{ BOOL(verbose), FLAG('v', "verbose", NULL), .flag_only = true,
	  .help = "log more" },
	{ BOOL(check_config), FLAG(0, "check-config", NULL), .flag_only = true,
	  .help = "check the flags and files, and exit" },
	{ BOOL(help), FLAG('h', "help", NULL), .flag_only = true,
	  .help = "print this and exit" },
	{ BOOL(version), FLAG(0, "version", NULL), .flag_only = true,
	  .help = "print the version and exit" },
};
/* clang-format on */

const size_t option_count = ARRAY_SIZE(option_table);

static void *member_of(struct sm_config *config, const struct option_row *option)
{
	return (char *)config + option->offset;
}

void config_init(struct sm_config *config)
{
	*config = (struct sm_config){ 0 };
	for (const struct option_row *row = option_table; row < option_table + option_count; row++)
		if (row->initial)
			*(uint64_t *)member_of(config, row) = row->initial;
}

void config_free(struct sm_config *config)
{
	for (const struct option_row *row = option_table; row < option_table + option_count; row++)
		if (row->type == OPTION_TEXT)
			free(*(char **)member_of(config, row));
}

static int set_bool(bool *member, const char *name, const char *value, struct error *err)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(value, words[i])) {
			*member = i % 2;
			return 0;
		}
	}
	return error_set(err, "%s takes TRUE or FALSE, not \"%.40s\"", name, value);
}

static int set_number(uint64_t *member, const struct option_row *option, const char *name,
		      const char *value, struct error *err)
{
	bool bare_hex = option->type == OPTION_HEX && strncasecmp(value, "0x", 2) != 0;
	char *text = xasprintf("%s%s", bare_hex ? "0x" : "", value);
	uint64_t number;
	bool valid = text_to_number(text, option->max, &number) && number >= option->min;

	free(text);
	if (valid) {
		*member = number;
		return 0;
	}
	if (option->type == OPTION_SECRET)
		return error_set(err, "%s takes a number of up to 64 bits", name);
	if (option->type == OPTION_HEX)
		return error_set(err, "%s takes up to 16 hexadecimal digits%s, not \"%.40s\"", name,
				 option->min ? " that are not all 0" : "", value);
	return error_set(err, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%.40s\"",
			 name, option->min, option->max, value);
}

int option_set(struct sm_config *config, const struct option_row *option, const char *name,
	       const char *value, struct error *err)
{
	void *member = member_of(config, option);

	if (!*value)
		return error_set(err, "%s needs a value", name);
	if (option->type == OPTION_BOOL)
		return set_bool(member, name, value, err);
	if (option->type != OPTION_TEXT)
		return set_number(member, option, name, value, err);
	free(*(char **)member);
	/* OpenSM writes "(null)" for a file that is not set. */
	*(char **)member = strcmp(value, "(null)") != 0 ? xstrdup(value) : NULL;
	return 0;
}

int config_set(struct sm_config *config, const char *key, const char *value, struct error *err)
{
	const char *nearest = NULL;

	for (const struct option_row *row = option_table; row < option_table + option_count;
	     row++) {
		if (row->flag_only)
			continue;
		if (!strcasecmp(key, row->key))
			return option_set(config, row, row->key, value, err);
		if (text_is_nearer(key, row->key, nearest))
			nearest = row->key;
	}
	if (nearest)
		return error_set(err, "unknown key \"%.60s\"; did you mean %s?", key, nearest);
	return error_set(err, "unknown key \"%.60s\"; weftd --help lists the keys", key);
}
