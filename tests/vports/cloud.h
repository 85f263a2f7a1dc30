/*
 * Guests, which are virtual functions, in tenants. The fixture keeps its own list of who is in
 * which, and judges the simulator's true state by that. After every write it fails the test if a
 * guest that can send or receive holds the key of a tenant that it is not in.
 */
#ifndef TESTS_VPORTS_CLOUD_H
#define TESTS_VPORTS_CLOUD_H

#include "sim/model/vports.h"
#include "tests/tenants/asking.h"

#define MANAGED "virt_enabled 2\n"

/* Tenants are numbered from 1 to 63, and the number is the P_Key. */
#define BLUE 1
#define RED  2

#define FULL(tenant) (PKEY_FULL_MEMBER | (tenant))

/* Makes the rig, with no daemon yet. */
void cloud_create(const char *fabric, uint64_t seed);

/* Starts the master on h0, with limited default membership, and waits for nothing. */
void cloud_start(const char *settings);

/* A standby on h5 with the master's settings, once it has its copy. */
struct daemon *cloud_add_standby(void);

void cloud_end(void);

/* A guest with a GUID of its own that runs nowhere. The others in @wanted are taken as they are. */
struct port *guest_create(struct sim_function wanted);

/* The same, running at @index of a host. */
struct port *guest_on(const char *host, unsigned index);

/* These ask the master, and return whether it agreed. @port is a guest or a host's. */
bool try_admit(const struct port *port, unsigned tenant);
bool try_expel(const struct port *port, unsigned tenant);

#define admit(port, tenant) ck_assert_msg(try_admit(port, tenant), "%s", last_outcome())
#define expel(port, tenant) ck_assert_msg(try_expel(port, tenant), "%s", last_outcome())

/* For a membership that a partitions file gives. */
void expect_member(const struct port *port, unsigned tenant);

/* Bit n stands for tenant n. */
uint64_t tenants_of(const struct port *port);
uint64_t tenants_held(const struct port *port);

/*
 * Adds two things to the check after every write: hosts hold no foreign key, and guests no full
 * default key. No manager can promise those if a function stops between two of its SMPs.
 */
void cloud_watch_closely(void);

/* Calls @action just after the @nth SMP from now about a virtual port has been answered. */
void after_vport_smps(unsigned nth, void (*action)(void));

/* Whether that call is still to come. */
bool action_is_pending(void);

/*
 * Runs until the master has converged and all is right: each guest that runs is Active; it, each
 * host and each facing switch port hold exactly their keys; and two guests talk if and only if they
 * share a tenant.
 */
void cloud_converge(void);

/* Whether one of the master's findings contains @text. */
bool has_finding(const char *text);

#endif
