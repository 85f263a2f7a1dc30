/* Reads a script and acts it out. */
#include "tests/fuzz/script.h"

#include <errno.h>

#include "mad/sa_records.h"
#include "sm/daemon/manager.h"
#include "tests/fuzz/fuzz.h"
#include "tests/scenario/failover_rig.h"
#include "util/alloc.h"

#define MAX_STEPS   100
#define MAX_WAIT    (70 * NS_PER_SEC) /* in all */
#define MAX_PATCHES 16
#define MAX_SENT    1000
#define LENGTH_UNIT 3
#define NOISE_UNIT  8

#define ANY_NODE	 0xff
#define FIRST_ODD_SENDER 0xf0

enum send_flags {
	SEND_TO_STANDBY = 1,
	SEND_WITH_GRH = 2,
	SEND_AS_RETURNED = 4,
	SEND_FROM_OTHER_QP = 8,
	SEND_IN_SECOND_PARTITION = 16,
	SEND_WITHOUT_PAUSE = 32,
	SEND_8_TIMES = 64,
	SEND_16_TIMES = 128,
};

/* The first code of each kind. */
enum patch_code {
	PATCH_NOISE = 0x20,
	PATCH_LID = 0x40,
	PATCH_GUID = 0x80,
	PATCH_GID = 0xc0,
};

static const char wiring[] =
	"Switch 4 \"s0\"\n[1] \"s1\"[2]\n[3] \"h0\"[1]\n[4] \"h3\"[2]\n"
	"Switch 5 \"s1\"\n[1] \"s2\"[2]\n[3] \"h1\"[1]\n[4] \"h2\"[1]\n"
	"Switch 4 \"s2\"\n[1] \"s0\"[2]\n[3] \"h3\"[1]\n[4] \"router\"[1]\n"
	"Ca 1 \"h0\"\nCa 1 \"h1\"\nCa 1 \"h2\"\nCa 2 \"h3\"\nRt 1 \"router\"\n";

static const char *const node_names[] = { "s0", "s1", "s2", "h0", "h1", "h2", "h3", "router" };

static unsigned next_byte(struct script *script)
{
	return unpack_number(&script->in, 1);
}

static struct node *node_at(const struct script *script, unsigned number)
{
	return rig_node(script->rig, node_names[number % ARRAY_SIZE(node_names)]);
}

static struct port *end_at(const struct script *script, unsigned number)
{
	return end_port_of(&node_at(script, number)->ports[1]);
}

static struct port *next_port(struct script *script)
{
	struct node *node = node_at(script, next_byte(script));

	return &node->ports[1 + (next_byte(script) + node->num_ports - 1) % node->num_ports];
}

static struct daemon *daemon_at(const struct script *script, bool standby)
{
	return &script->rig->daemons[standby ? script->rig->num_daemons - 1 : 0];
}

static void scramble(struct rng *rng, uint8_t *bytes, size_t size)
{
	uint8_t *byte = &bytes[rng_below(rng, size)];
	uint8_t any = rng_below(rng, UINT8_MAX + 1);
	const uint8_t choices[] = { *byte ^ 1 << any % 8, *byte + 1, 0, UINT8_MAX, any % 8, any };

	*byte = choices[rng_below(rng, ARRAY_SIZE(choices))];
}

static void patch_at(struct script *script, struct unpacker *in, uint8_t *bytes, size_t room)
{
	unsigned code = unpack_number(in, 1);
	struct packer piece = { 0 };

	if (code >= PATCH_GID)
		pack_number(&piece, GID_LOCAL_PREFIX, 8);
	if (code >= PATCH_GUID) {
		pack_number(&piece, end_at(script, code)->guid, 8);
	} else if (code >= PATCH_LID) {
		pack_number(&piece, end_at(script, code)->info.lid, 2);
	} else if (code < PATCH_NOISE) {
		for (unsigned i = 0; i <= code; i++)
			pack_number(&piece, unpack_number(in, 1), 1);
	} else if (room) {
		scramble(&script->rng, bytes, MIN(room, (code - PATCH_NOISE + 1) * NOISE_UNIT));
	}
	if (room && piece.size)
		memcpy(bytes, piece.data, MIN(piece.size, room));
	free(piece.data);
}

/* Returns how many there were. With a @size of 0 it only reads past them. */
static unsigned patch(struct script *script, struct unpacker *in, uint8_t *bytes, size_t size)
{
	unsigned count = unpack_number(in, 1) % MAX_PATCHES;

	for (unsigned i = 0; i < count; i++) {
		size_t offset = unpack_number(in, 2) % MAX(size, 1);

		patch_at(script, in, size ? bytes + offset : NULL, size - offset);
	}
	return count;
}

static void step_wait(struct script *script)
{
	uint64_t n = next_byte(script), ns = MIN(n * n * NS_PER_MS / 2, MAX_WAIT - script->waited);

	script->waited += ns;
	rig_run(script->rig, ns);
}

static struct mad_address address_of(const struct script *script, unsigned sender, unsigned flags)
{
	static const uint16_t odd_lids[] = { 0, 99, LID_UNICAST_MAX, LID_UNICAST_MAX + 1,
					     LID_PERMISSIVE };
	const struct port *end = end_at(script, sender);
	struct mad_address address = {
		.lid = sender < FIRST_ODD_SENDER ? end->info.lid :
						   odd_lids[sender % ARRAY_SIZE(odd_lids)],
		.qpn = flags & SEND_FROM_OTHER_QP ? 77 : 1,
		.pkey_index = !!(flags & SEND_IN_SECOND_PARTITION),
		.has_grh = flags & SEND_WITH_GRH,
	};

	if (address.has_grh)
		gid_encode((struct gid){ GID_LOCAL_PREFIX, end->guid + sender / 64 }, address.gid);
	return address;
}

static struct mad_header next_header(struct script *script)
{
	struct mad_header header = { .base_version = UMAD_BASE_VERSION, .tid = ++script->sent };

	header.mgmt_class = script->classes[next_byte(script) % 2];
	header.class_version = header.mgmt_class == UMAD_CLASS_SUBN_ADM ? UMAD_SA_CLASS_VERSION : 1;
	header.method = next_byte(script);
	header.attribute = unpack_number(&script->in, 2);
	header.modifier = unpack_number(&script->in, 4);
	return header;
}

static void send_once(struct script *script, unsigned flags)
{
	unsigned sender = next_byte(script), units = next_byte(script);
	struct daemon *daemon = daemon_at(script, flags & SEND_TO_STANDBY);
	struct mad_header header = next_header(script);
	size_t length = units ? units * LENGTH_UNIT : MAD_SIZE;
	uint8_t whole[UINT8_MAX * LENGTH_UNIT] = { 0 };
	struct mad_packet packet = {
		.address = address_of(script, sender, flags),
		.length = length,
		.status = flags & SEND_AS_RETURNED ? ETIMEDOUT : 0,
	};
	void *exact;

	mad_header_encode(&header, whole);
	patch(script, &script->in, whole, length);
	/* The kernel picks the QP and the agent by the class. */
	whole[offsetof(struct umad_hdr, mgmt_class)] = header.mgmt_class;
	if (mad_class_is_smp(header.mgmt_class))
		packet.address.qpn = 0;
	packet.data = exact = xmemdup(whole, length);
	if (daemon->sm)
		daemon->transport->receive(&packet, daemon->transport->receive_arg);
	free(exact);
	if (!(flags & SEND_WITHOUT_PAUSE))
		rig_run(script->rig, NS_PER_MS);
}

/* Starting a daemon costs as much as a thousand MADs, so an input had better send many. */
static void step_send(struct script *script)
{
	unsigned flags = next_byte(script);
	unsigned times = (flags & SEND_8_TIMES ? 8 : 1) * (flags & SEND_16_TIMES ? 16 : 1);
	struct unpacker rest = script->in;

	do {
		script->in = rest;
		send_once(script, flags);
	} while (--times && script->sent < MAX_SENT);
}

static void step_lie(struct script *script)
{
	struct lie *lie = &script->lies[script->num_lies++ % SCRIPT_MAX_LIES];
	unsigned node;

	lie->attribute = unpack_number(&script->in, 2);
	node = next_byte(script);
	lie->node = node == ANY_NODE ? NULL : node_at(script, node);
	lie->skip = next_byte(script);
	lie->times = next_byte(script);
	lie->patches = script->in;
	patch(script, &script->in, NULL, 0);
}

static bool is_daemon_port(const struct script *script, const struct port *port)
{
	return port == daemon_at(script, false)->port || port == daemon_at(script, true)->port;
}

static bool on_packet(struct port *from, void *mad, void *arg)
{
	struct script *script = arg;
	struct mad_header header;

	mad_header_decode(mad, &header);
	if (!(header.method & UMAD_METHOD_RESP_MASK) ||
	    !memchr(script->classes, header.mgmt_class, sizeof(script->classes)))
		return true;
	/* The daemon would be blamed for what is done to its answers to hosts. */
	if (script->classes[0] == UMAD_CLASS_SUBN_ADM && is_daemon_port(script, from))
		return true;
	for (struct lie *lie = script->lies; lie < script->lies + SCRIPT_MAX_LIES; lie++) {
		struct unpacker patches = lie->patches;

		if (!lie->times || (lie->node && lie->node != from->node) ||
		    (lie->attribute && lie->attribute != header.attribute))
			continue;
		if (lie->skip) {
			lie->skip--;
			continue;
		}
		lie->times--;
		if (!patch(script, &patches, mad, MAD_SIZE))
			return false;
	}
	return true;
}

static void step_fault(struct script *script)
{
	static const unsigned traps[] = { 128, 129, 130, 131, 144, 145, 256, 257, 258, 259 };
	enum {
		PULL,
		MEND,
		REBOOT,
		SILENCE,
		TRAP,
		COUNT,
		GROW,
		DEGRADE,
		KINDS
	};
	unsigned kind = next_byte(script) % KINDS;
	struct port *port = next_port(script);
	unsigned amount = next_byte(script);
	uint64_t much = UINT64_C(1) << amount / SIM_COUNTERS * 2;

	if (kind == PULL)
		sim_pull(port);
	else if (kind == MEND)
		sim_mend(port);
	else if (kind == REBOOT)
		sim_reboot(port->node, amount * NS_PER_MS);
	else if (kind == SILENCE)
		sim_silence(port->node, amount % 2);
	else if (kind == TRAP)
		sim_raise_trap(port, traps[amount % ARRAY_SIZE(traps)]);
	else if (kind == COUNT)
		sim_counter_add(port, amount % SIM_COUNTERS, much);
	else if (kind == GROW)
		sim_counter_grow(port, amount % SIM_COUNTERS, much);
	else
		sim_degrade(port, amount % 2 ? 4 : 1, amount & 2 ? SPEED_QDR : SPEED_SDR);
}

static void step_process(struct script *script)
{
	enum {
		RESTART,
		STOP,
		LEAVE,
		KINDS
	};
	unsigned kind = next_byte(script) % KINDS;
	struct daemon *daemon = daemon_at(script, next_byte(script) % 2);

	if (daemon->sm && kind == LEAVE)
		daemon_leave(daemon);
	if (daemon->sm)
		daemon_stop(daemon);
	if (kind == RESTART)
		daemon_start(daemon, NULL);
}

static void step_command(struct script *script)
{
	static const char *const names[] = { "drain", "undrain", "whatif", "rebalance", "reload" };
	const char *name = names[next_byte(script) % ARRAY_SIZE(names)];
	const struct port *port = next_port(script);
	struct daemon *daemon = daemon_at(script, false);
	json_t *request = json_pack("{s:s, s:o}", "command", name, "target",
				    json_sprintf("%s:%u", port->node->name, port->num));

	if (daemon->sm)
		assert_json_is_sound(daemon_execute(daemon, request, true));
	json_decref(request);
}

/* On the wire a digest guards the sections, which no mutation would get past. */
static void step_import(struct script *script)
{
	struct manager *master = daemon_at(script, false)->sm,
		       *standby = daemon_at(script, true)->sm;
	unsigned number = next_byte(script), cut = next_byte(script), count = 1;
	const struct bound_section *from, *to;
	struct error err;
	struct packer out = { 0 };
	uint8_t *exact;
	size_t size;

	if (!master || !core_may_write(master->core) || !standby ||
	    core_role(standby->core) != ROLE_STANDBY) {
		patch(script, &script->in, NULL, 0);
		return;
	}
	while (core_sections(master->core)[count].ops)
		count++;
	from = &core_sections(master->core)[number % count];
	to = &core_sections(standby->core)[number % count];
	from->ops->export(from->self, &out);
	size = out.size - MIN(out.size, cut);
	exact = xmemdup(out.data, size);
	patch(script, &script->in, exact, size);
	to->ops->import(to->self, &(struct unpacker){ exact, size, false }, &err);
	free(exact);
	free(out.data);
}

void script_open(struct script *script, const uint8_t *data, size_t size, uint8_t class_a,
		 uint8_t class_b)
{
	*script = (struct script){ .rig = rig_create(wiring, 1),
				   .in = { .at = data, .left = size },
				   .classes = { class_a, class_b } };
	script->rng.state = size;
	sim_on_packet(script->rig->sim, on_packet, script);
}

void script_play(struct script *script)
{
	static void (*const steps[])(struct script *) = {
		step_wait, step_send, step_lie, step_fault, step_process, step_command, step_import,
	};

	for (unsigned i = 0; i < MAX_STEPS && script->in.left && !script->in.failed; i++)
		steps[next_byte(script) % ARRAY_SIZE(steps)](script);
}

void script_send_from(struct script *script, const uint8_t *data, size_t size)
{
	script->in = (struct unpacker){ .at = data, .left = size };
	for (unsigned i = 0; i < 4 && script->in.left && !script->in.failed; i++)
		send_once(script, next_byte(script));
	script->in.left = 0;
}

void script_heal(struct script *script)
{
	struct rig *rig = script->rig;

	sim_on_packet(rig->sim, NULL, NULL);
	for_each_node(node, sim_fabric(rig->sim)) {
		sim_silence(node, false);
		for_each_external_port(port, node)
			if (!port->peer)
				sim_mend(port);
	}
	for (size_t i = 0; i < rig->num_daemons; i++)
		if (!rig->daemons[i].sm)
			daemon_start(&rig->daemons[i], NULL);
}
