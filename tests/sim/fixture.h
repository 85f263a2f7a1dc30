/* What the simulator's C tests share: one fabric, a probe on its SM port, and short assertions. */
#ifndef TESTS_SIM_FIXTURE_H
#define TESTS_SIM_FIXTURE_H

#include <errno.h>

#include "tests/sim/probe.h"
#include "tests/unit/unit.h"
#include "util/loop_virtual.h"

/* Each leaf has hosts on ports 1 and 2, spine0 on port 3 and nothing on port 4. */
#define SMALL_TREE "ft2 2 1 2 --spare 1"

#define BAD_VALUE   UMAD_STATUS_INVALID_ATTR_VALUE
#define UNSUPPORTED UMAD_STATUS_ATTR_NOT_SUPPORTED

#define METHOD(name) (UINT64_C(1) << UMAD_METHOD_##name)

extern struct loop *loop;
extern struct sim *sim;
extern struct probe *probe;

/* @fabric is a generator's spec or the text of a topology file. Ends the previous fabric. */
void start(const char *fabric);
void start_seeded(const char *fabric, uint64_t seed);

/* The same, and brings it up. */
void start_active(const char *fabric);

/* A further probe, closed with the fabric. */
struct probe *probe_on(const char *name, unsigned number);

/* Returns the agent, or -1. */
int add_agent(struct probe *owner, uint8_t mgmt_class, uint8_t rmpp_version, uint64_t methods);

static inline struct port *port(const char *name, unsigned number)
{
	return sim_port(sim, name, number);
}

static inline void wait_ms(uint64_t ms)
{
	loop_virtual_advance(loop, ms * NS_PER_MS);
}

/* Changes one field of a node's hardware. */
#define set_model(name, field, value)                                      \
	do {                                                               \
		struct sim_model changed = sim_model(sim_node(sim, name)); \
		changed.field = (value);                                   \
		sim_set_model(sim_node(sim, name), &changed);              \
	} while (0)

/* Writes one field of a port's PortInfo, and yields the status. */
#define set_field(target, field, value)                                \
	({                                                             \
		struct port_info wanted = probe_writable_info(target); \
		wanted.field = (value);                                \
		probe_set_port(probe, target, &wanted);                \
	})

/* The only violation so far is one of @rule; or there is none, and @rule refused. Both forget. */
#define assert_violation(rule) assert_finding(true, rule, __FILE__, __LINE__)
#define assert_refusal(rule)   assert_finding(false, rule, __FILE__, __LINE__)
void assert_finding(bool is_violation, const char *rule, const char *file, int line);

#define assert_rejected(call, status, rule)     \
	do {                                    \
		ck_assert_int_eq(call, status); \
		assert_violation(rule);         \
	} while (0)

#define assert_refused(call, status, rule)      \
	do {                                    \
		ck_assert_int_eq(call, status); \
		assert_refusal(rule);           \
	} while (0)

#define assert_ok(call) ck_assert_int_eq(call, 0)

/* For the judge's checks, without their last argument. */
#define assert_passes(check, subject)                                 \
	do {                                                          \
		struct error why;                                     \
		ck_assert_msg(!check(subject, &why), "%s", why.text); \
	} while (0)

#define assert_fails(check, subject, words)                 \
	do {                                                \
		struct error why;                           \
		ck_assert_int_eq(check(subject, &why), -1); \
		assert_contains(why.text, words);           \
	} while (0)

/* Single entries of tables, written by the probe. Each must be accepted. */
void write_route(const char *name, unsigned lid, unsigned exit);
void write_multicast(const char *name, unsigned mlid, uint16_t mask);
void write_pkeys(const struct port *target, uint16_t first, uint16_t second);

/* Asks @to for its performance ClassPortInfo, which travels as data does. Returns the status. */
int ping(struct probe *from, const struct port *to);

#endif
