/* The fabric that a test of the simulator runs on. */
#include "tests/sim/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#include "fabric/generate.h"
#include "fabric/topology_read.h"

#define MFT_BLOCK_SIZE 32

struct loop *loop;
struct sim *sim;
struct probe *probe;

static struct probe *probes[8];
static size_t num_probes;

__attribute__((destructor)) static void stop(void)
{
	if (!sim)
		return;
	while (num_probes)
		probe_close(probes[--num_probes]);
	sim_destroy(sim);
	loop_destroy(loop);
	sim = NULL;
}

static struct probe *add_probe(struct port *where)
{
	ck_assert_uint_lt(num_probes, ARRAY_SIZE(probes));
	return probes[num_probes++] = probe_open(loop, where);
}

static struct fabric *load(const char *text, struct error *err)
{
	struct fabric *fabric;
	FILE *in;

	if (fabric_is_spec(text))
		return fabric_generate(text, err);
	in = fmemopen((char *)text, strlen(text), "r");
	fabric = topology_read_stream(in, "text", err);
	fclose(in);
	return fabric;
}

void start_seeded(const char *fabric, uint64_t seed)
{
	struct error err;
	struct fabric *loaded = load(fabric, &err);

	ck_assert_msg(loaded, "%s", err.text);
	stop();
	loop = loop_virtual_create();
	sim = sim_create(loaded, loop, seed);
	probe = add_probe(sim_fabric(sim)->sm_port);
}

void start(const char *fabric)
{
	start_seeded(fabric, 1);
}

void start_active(const char *fabric)
{
	start(fabric);
	assert_ok(probe_bring_up(probe));
	assert_passes(sim_check, probe->port);
}

struct probe *probe_on(const char *name, unsigned number)
{
	return add_probe(port(name, number));
}

int add_agent(struct probe *owner, uint8_t mgmt_class, uint8_t rmpp_version, uint64_t methods)
{
	struct mad_agent_spec spec = { .mgmt_class = mgmt_class,
				       .class_version = mgmt_class == UMAD_CLASS_SUBN_ADM ? 2 : 1,
				       .rmpp_version = rmpp_version,
				       .methods = methods };
	struct error err;

	return owner->transport->ops->add_agent(owner->transport, &spec, &err);
}

void assert_finding(bool is_violation, const char *rule, const char *file, int line)
{
	struct error err = { "no violation" };

	sim_check_violations(sim, &err);
	ck_assert_msg(sim_violations(sim, NULL) == is_violation &&
			      (is_violation ? sim_violations : sim_refusals)(sim, rule),
		      "%s:%d: expected a %s of rule %s; %s", file, line,
		      is_violation ? "violation" : "refusal", rule, err.text);
	sim_clear_findings(sim);
}

void write_route(const char *name, unsigned lid, unsigned exit)
{
	uint8_t block[LFT_BLOCK_SIZE];

	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++)
		block[i] = sim_lft(sim_node(sim, name), lid - lid % LFT_BLOCK_SIZE + i);
	block[lid % LFT_BLOCK_SIZE] = exit;
	assert_ok(probe_set(probe, port(name, 0), UMAD_SM_ATTR_LINEAR_FT, lid / LFT_BLOCK_SIZE,
			    block));
}

void write_multicast(const char *name, unsigned mlid, uint16_t mask)
{
	uint16_t block[MFT_BLOCK_SIZE] = { 0 };

	block[mlid % MFT_BLOCK_SIZE] = htobe16(mask);
	assert_ok(probe_set(probe, port(name, 0), UMAD_SM_ATTR_MCAST_FT,
			    (mlid - LID_MULTICAST_BASE) / MFT_BLOCK_SIZE, block));
}

void write_pkeys(const struct port *target, uint16_t first, uint16_t second)
{
	uint16_t block[PKEY_BLOCK_SIZE] = { htobe16(first), htobe16(second) };

	assert_ok(probe_set(probe, target, UMAD_SM_ATTR_PKEY_TABLE,
			    is_end_port(target) ? 0 : target->num << 16, block));
}

int ping(struct probe *from, const struct port *to)
{
	probe_prepare(from, to->info.lid, UMAD_CLASS_PERF_MGMT, UMAD_METHOD_GET,
		      UMAD_ATTR_CLASS_PORT_INFO);
	return probe_call(from);
}
