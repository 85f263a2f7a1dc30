/*
 * Asks whichever SA is there a fixed list of things, and prints each answer as lines that can be
 * compared: the name of the question, then its status or one record in hex.
 *
 * Usage: raw-queries PEER_LID SWITCH_LID
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "tests/sa/asker.h"
#include "util/macros.h"

#define SA_KEY	1
#define BY_PKEY 0x2000

#define SHORT_WAIT_MS 2000
#define LONG_WAIT_MS  60000

static struct asker *asker;
static struct gid own_gid, peer_gid;
static unsigned own_lid, peer_lid, switch_lid;

/* Of each record, the first @shown bytes. */
static void ask(const char *name, struct question question, size_t shown)
{
	asker_call(asker, &question);
	if (asker->status < 0)
		printf("%s unanswered\n", name);
	else
		printf("%s method %02x attribute %04x status %04x records %zu\n", name,
		       asker->header.method, asker->header.attribute, asker->status, asker->count);
	for (size_t i = 0; i < asker->count && shown; i++) {
		printf("%s", name);
		for (size_t at = 0; at < shown; at++)
			printf(at % 4 ? "%02x" : " %02x", asker_record(asker, i)[at]);
		putchar('\n');
	}
}

static const struct {
	const char *name;
	uint16_t attribute;
	size_t shown;
} kinds[] = {
	{ "node", UMAD_SA_ATTR_NODE_REC, 108 },
	{ "port", UMAD_SA_ATTR_PORT_INFO_REC, 68 },
	{ "switch", UMAD_SA_ATTR_SWITCH_INFO_REC, 24 },
	{ "link", UMAD_SA_ATTR_LINK_REC, 6 },
	{ "manager", UMAD_SA_ATTR_SM_INFO_REC, 20 }, /* up to ActCount */
	{ "guids", UMAD_SA_ATTR_GUID_INFO_REC, 72 },
	{ "pkeys", UMAD_SA_ATTR_PKEY_TABLE_REC, 72 },
	{ "lanes", UMAD_SA_ATTR_SLVL_REC, 16 },
	{ "arbitration", UMAD_SA_ATTR_VL_ARB_REC, 72 },
	{ "unicast", UMAD_SA_ATTR_LINEAR_FT_REC, 72 },
	{ "path", UMAD_SA_ATTR_PATH_REC, 58 },
	{ "member", UMAD_SA_ATTR_MCMEMBER_REC, 52 },
};

static void ask_tables(void)
{
	const uint8_t by_lid[2] = { switch_lid >> 8, switch_lid };
	uint8_t in_default[PATH_RECORD_SIZE];
	char name[64];

	path_record_encode(&(struct path_record){ .pkey = 0xffff }, in_default);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct question question = { .method = SA_GET_TABLE,
					     .attribute = kinds[i].attribute,
					     .record = in_default,
					     .size = sizeof(in_default) };

		if (question.attribute == UMAD_SA_ATTR_PATH_REC)
			question.mask = BY_PKEY;
		asker->key = SA_KEY;
		snprintf(name, sizeof(name), "%s-table", kinds[i].name);
		ask(name, question, kinds[i].shown);
		asker->key = 0;
		snprintf(name, sizeof(name), "%s-table-without-key", kinds[i].name);
		ask(name, question, 0);
		if (kinds[i].attribute == UMAD_SA_ATTR_PATH_REC ||
		    kinds[i].attribute == UMAD_SA_ATTR_MCMEMBER_REC)
			continue;
		snprintf(name, sizeof(name), "%s-get-by-lid", kinds[i].name);
		ask(name, (struct question){ SA_GET, kinds[i].attribute, 1, by_lid, 2, 0 }, 0);
	}
	ask("class", (struct question){ .method = SA_GET, .attribute = UMAD_ATTR_CLASS_PORT_INFO },
	    8);
	/* OpenSM leaves these two unanswered. */
	asker->timeout_ms = SHORT_WAIT_MS;
	ask("unknown-attribute", (struct question){ .method = SA_GET, .attribute = 0x77 }, 0);
	ask("node-set", (struct question){ .method = SA_SET, .attribute = UMAD_SA_ATTR_NODE_REC },
	    0);
	asker->timeout_ms = LONG_WAIT_MS;
}

static void ask_path(const char *name, uint64_t mask, const struct path_record *path)
{
	uint8_t wire[PATH_RECORD_SIZE];

	path_record_encode(path, wire);
	ask(name, (struct question){ SA_GET, UMAD_SA_ATTR_PATH_REC, mask, wire, sizeof(wire), 0 },
	    58);
}

static void ask_paths(void)
{
	static const uint64_t masks[] = { 0x340c, 0x780f, 0x3c0f, 0x300f, 0x2030 };
	struct path_record path = { .slid = own_lid,
				    .dlid = peer_lid,
				    .sgid = own_gid,
				    .pkey = 0xffff,
				    .num_paths = 1,
				    .reversible = 1,
				    .service_id = 0x0106000000001234 };
	char name[64];

	ask_path("path-in-any-partition", 0x30, &path);
	peer_gid = path.dgid = gid_decode(asker_record(asker, 0) + 8);
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		snprintf(name, sizeof(name), "path-mask-%04x", (unsigned)masks[i]);
		ask_path(name, masks[i], &path);
	}
	for (unsigned selector = 0; selector < 4; selector++) {
		path.mtu = (struct selected){ selector, 3 };
		path.rate = (struct selected){ selector, 6 };
		path.lifetime = (struct selected){ selector, 12 };
		for (unsigned i = 0; i < 3; i++) {
			snprintf(name, sizeof(name), "path-%s-selector-%u",
				 (const char *[]){ "mtu", "rate", "lifetime" }[i], selector);
			ask_path(name, 0x2030 | UINT64_C(3) << (16 + 2 * i), &path);
		}
	}
	path.pkey = 0x8077;
	ask_path("path-unknown-pkey", 0x2030, &path);
	path.dlid = 999;
	ask_path("path-unknown-lid", 0x30, &path);
	path.dgid.guid = 1;
	ask_path("path-unknown-gid", 0x0c, &path);
	path.dgid = (struct gid){ 0xff12401bffff0000, 0xffffffff };
	ask_path("path-to-group", 0x0c, &path);
}

static void ask_member(const char *name, uint8_t method, uint64_t mask, struct member_record record)
{
	uint8_t wire[MEMBER_RECORD_SIZE];

	member_record_encode(&record, wire);
	ask(name,
	    (struct question){ method, UMAD_SA_ATTR_MCMEMBER_REC, mask, wire, sizeof(wire), 0 },
	    sizeof(wire));
}

static void ask_groups(void)
{
	struct member_record record = { .mgid = { 0xff12401bffff0000, 0xffffffff },
					.port_gid = own_gid,
					.qkey = 0xb1b,
					.pkey = 0xffff,
					.mtu = selected_exactly(4),
					.rate = selected_exactly(3),
					.join_state = JOIN_FULL };

	ask_member("join-broadcast", SA_SET, 0x10083, record);
	ask_member("get-broadcast", SA_GET, 0x1, record);
	ask_member("join-without-state", SA_SET, 0x83, record);
	ask_member("leave-broadcast", SA_DELETE, 0x10003, record);
	ask_member("leave-again", SA_DELETE, 0x10003, record);
	record.mgid.guid = 1;
	ask_member("create-with-too-little", SA_SET, 0x10083, record);
	record.join_state = JOIN_SEND_ONLY;
	ask_member("create-as-sender", SA_SET, 0x173f7, record);
	record.join_state = JOIN_SEND_ONLY_FULL;
	ask_member("create", SA_SET, 0x173f7, record);
	record.join_state = JOIN_FULL;
	ask_member("join-more", SA_SET, 0x173f7, record);
	ask_member("get-group", SA_GET, 0x1, record);
	record.qkey++;
	ask_member("join-other-qkey", SA_SET, 0x173f7, record);
	ask_member("leave-in-part", SA_DELETE, 0x10003, record);
}

static void ask_services(void)
{
	struct service_record record = { .id = 7,
					 .gid = own_gid,
					 .pkey = 0xffff,
					 .lease = SERVICE_FOREVER,
					 .key = { 1 },
					 .name = "seven",
					 .data = { 7 } };
	uint8_t wire[SERVICE_RECORD_SIZE];
	struct question question = {
		SA_SET, UMAD_SA_ATTR_SERVICE_REC, 0xf7, wire, sizeof(wire), 0
	};

	service_record_encode(&record, wire);
	ask("service-set", question, sizeof(wire));
	question.method = SA_GET;
	question.mask = 0x40;
	ask("service-get", question, sizeof(wire));
	question.method = SA_DELETE;
	ask("service-delete", question, sizeof(wire));
	ask("service-delete-again", question, 0);
}

static void ask_subscriptions(void)
{
	struct inform_info info = { .lid_first = 0xffff,
				    .is_generic = 1,
				    .subscribe = 1,
				    .type = 0xffff,
				    .number = 144,
				    .producer = 0xffffff,
				    .qpn = 1 };
	uint8_t wire[INFORM_INFO_SIZE];
	struct question set = { SA_SET, UMAD_ATTR_INFORM_INFO, 0, wire, sizeof(wire), 0 };

	inform_info_encode(&info, wire);
	ask("subscribe", set, sizeof(wire));
	ask("subscriptions",
	    (struct question){ .method = SA_GET_TABLE, .attribute = UMAD_SA_ATTR_INFORM_INFO_REC },
	    INFORM_RECORD_SIZE);
	info.subscribe = 0;
	inform_info_encode(&info, wire);
	ask("unsubscribe", set, sizeof(wire));
	ask("unsubscribe-again", set, 0);
}

static void ask_aliases_and_multipath(void)
{
	uint8_t wire[GUID_RECORD_SIZE];
	struct question question = {
		SA_SET, UMAD_SA_ATTR_GUID_INFO_REC, 0x23, wire, sizeof(wire), 0
	};

	guid_record_encode(&(struct guid_record){ .lid = own_lid, .guids = { [1] = 0x1234 } },
			   wire);
	ask("alias-set", question, sizeof(wire));
	question.method = SA_DELETE;
	ask("alias-delete", question, sizeof(wire));

	multipath_header_encode(
		&(struct multipath_header){ .path = { .num_paths = 2, .pkey = 0xffff },
					    .num_sources = 1,
					    .num_destinations = 2 },
		wire);
	gid_encode(own_gid, wire + MULTIPATH_HEADER_SIZE);
	gid_encode(own_gid, wire + MULTIPATH_HEADER_SIZE + GID_SIZE);
	gid_encode(peer_gid, wire + MULTIPATH_HEADER_SIZE + 2 * GID_SIZE);
	ask("multipath",
	    (struct question){ SA_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC, 3 << 19 | 3 << 6, wire,
			       sizeof(wire), 0 },
	    58);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: raw-queries PEER_LID SWITCH_LID");
	peer_lid = strtoul(argv[1], NULL, 0);
	switch_lid = strtoul(argv[2], NULL, 0);
	asker = asker_open_local(&own_gid, &own_lid);
	asker->timeout_ms = LONG_WAIT_MS;
	ask_tables();
	ask_paths();
	ask_groups();
	ask_services();
	ask_subscriptions();
	ask_aliases_and_multipath();
	asker_close_local(asker);
	return 0;
}
