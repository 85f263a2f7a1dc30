/* The election's rules, over every situation that three managers can be in. */
#include "sm/ha/election.h"

#include <stdio.h>

#include "mad/wire.h"
#include "tests/unit/unit.h"

#define MANAGERS 3
#define STATES	 4

/* Takes the next digit, in base @base, off *@code. */
static unsigned digit(unsigned *code, unsigned base)
{
	unsigned value = *code % base;

	*code /= base;
	return value;
}

/* Returns false once @code is past the last world. */
static bool make_world(unsigned code, struct sm_info world[MANAGERS])
{
	for (int i = 0; i < MANAGERS; i++) {
		world[i] = (struct sm_info){ .guid = UINT64_C(1) << (31 * i + 1) };
		world[i].priority = digit(&code, MANAGERS) * 7;
		world[i].state = digit(&code, STATES);
	}
	return !code;
}

/* @flags: a bit for each remote SM that is silent, then warming and overdue. */
static struct ballot ballot_of(const struct sm_info *world, int who, unsigned flags,
			       struct remote_sm *remote_sms)
{
	struct ballot ballot = { .self = world[who], .remote_sms = remote_sms };

	for (int i = 0; i < MANAGERS; i++)
		if (i != who)
			remote_sms[ballot.num_remote_sms++] =
				(struct remote_sm){ .info = world[i], .silent = digit(&flags, 2) };
	ballot.warming = digit(&flags, 2);
	ballot.overdue = digit(&flags, 2);
	return ballot;
}

static bool may_write(const struct verdict *verdict)
{
	return verdict->state == SM_MASTER && !verdict->cause;
}

static void check_verdict(const struct ballot *ballot)
{
	struct verdict verdict = election_decide(ballot);
	const struct remote_sm *cause = verdict.cause;
	unsigned state = ballot->self.state;

	for (size_t i = 0; i < ballot->num_remote_sms; i++)
		if (ballot->remote_sms[i].info.state == SM_MASTER)
			ck_assert(!may_write(&verdict) &&
				  (state == SM_MASTER || verdict.state != SM_MASTER));
	ck_assert((state == SM_NOT_ACTIVE) == (verdict.state == SM_NOT_ACTIVE));
	ck_assert(state != SM_STANDBY || verdict.state != SM_MASTER);
	ck_assert(verdict.hand_over == (state == SM_MASTER && verdict.state != SM_MASTER));
	ck_assert(!cause || cause->info.state != SM_NOT_ACTIVE);
	if (verdict.hand_over)
		ck_assert(cause && !cause->silent && cause->info.state != SM_DISCOVERING &&
			  election_outranks(&cause->info, &ballot->self));
	if (verdict.claim)
		ck_assert(cause && cause->info.state == SM_MASTER &&
			  election_outranks(&ballot->self, &cause->info) &&
			  (state == SM_MASTER || !ballot->warming));
}

TEST(no_verdict_is_unsafe)
{
	struct sm_info world[MANAGERS];
	struct remote_sm remote_sms[MANAGERS];

	for (unsigned code = 0; make_world(code, world); code++) {
		for (unsigned flags = 0; flags < 16 * MANAGERS; flags++) {
			struct ballot ballot = ballot_of(world, (int)flags / 16, flags, remote_sms);

			check_verdict(&ballot);
		}
	}
}

/* Returns whether @who may write afterwards. */
static bool take_turn(struct sm_info *world, int who, bool overdue, bool handovers_arrive)
{
	struct remote_sm remote_sms[MANAGERS];
	struct ballot ballot = ballot_of(world, who, overdue ? 8 : 0, remote_sms);
	struct verdict verdict = election_decide(&ballot);

	world[who].state = verdict.state;
	for (int i = 0; i < MANAGERS && verdict.hand_over && handovers_arrive; i++) {
		enum sm_state state = world[i].state;

		if (world[i].guid != verdict.cause->info.guid)
			continue;
		ck_assert(election_obey(&state, SM_CONTROL_HANDOVER, SM_MASTER));
		world[i].state = state;
	}
	return may_write(&verdict);
}

static bool should_win(const struct sm_info *world, int who)
{
	for (int i = 0; i < MANAGERS; i++)
		if (world[i].state != SM_NOT_ACTIVE &&
		    (world[i].priority > world[who].priority ||
		     (world[i].priority == world[who].priority && i < who)))
			return false;
	return world[who].state != SM_NOT_ACTIVE;
}

/* Each run has another order of turns, and delivers or loses every Handover. */
TEST_LOOP(the_best_ends_as_the_only_master, 12)
{
	int first = _i % MANAGERS, step = _i / MANAGERS % 2 + 1;
	struct sm_info world[MANAGERS];

	for (unsigned code = 0; make_world(code, world); code++) {
		for (int turn = 0; turn < 6 * MANAGERS; turn++)
			take_turn(world, (first + turn * step) % MANAGERS, false, _i >= 6);
		for (int who = 0; who < MANAGERS; who++) {
			unsigned state = world[who].state;

			ck_assert(take_turn(world, who, false, true) == should_win(world, who));
			ck_assert_uint_eq(world[who].state, state);
			ck_assert(should_win(world, who) || state == SM_STANDBY ||
				  state == SM_NOT_ACTIVE);
		}
	}
}

TEST(a_better_standby_that_sleeps_is_handed_the_subnet)
{
	struct sm_info world[MANAGERS] = { { .guid = 1, .state = SM_STANDBY },
					   { .guid = 2, .state = SM_STANDBY } };

	take_turn(world, 1, false, true);
	ck_assert_uint_eq(world[1].state, SM_STANDBY);
	for (int turn = 0; turn < 3; turn++)
		take_turn(world, 1, true, true);
	ck_assert_uint_eq(world[0].state, SM_MASTER);
	ck_assert_uint_eq(world[1].state, SM_STANDBY);
}

TEST(the_successor_is_the_best_standby_that_answers)
{
	struct remote_sm remote_sms[] = {
		{ .info = { .guid = 1, .priority = 9, .state = SM_STANDBY }, .silent = true },
		{ .info = { .guid = 2, .priority = 8, .state = SM_DISCOVERING }, .silent = false },
		{ .info = { .guid = 4, .priority = 1, .state = SM_STANDBY }, .silent = false },
		{ .info = { .guid = 3, .priority = 1, .state = SM_STANDBY }, .silent = false },
	};
	struct ballot ballot = { .self.priority = 15,
				 .remote_sms = remote_sms,
				 .num_remote_sms = 4 };

	ck_assert_ptr_eq(election_successor(&ballot), &remote_sms[3]);
	ballot.num_remote_sms = 2;
	ck_assert_ptr_null(election_successor(&ballot));
}

TEST(only_these_requests_are_obeyed)
{
	/* Modifier, own state, sender's state, new state. */
	static const char allowed[] = "1133 1233 1333 2222 2232 3230 4032 5231";
	unsigned obeyed = 0;

	for (unsigned code = 0; code < 8 * STATES * 8; code++) {
		unsigned rest = code, control = digit(&rest, 8), from = digit(&rest, STATES);
		enum sm_state state = from;
		char row[8];

		if (!election_obey(&state, control, rest)) {
			ck_assert_uint_eq(state, from);
			continue;
		}
		snprintf(row, sizeof(row), "%u%u%u%u", control, from, rest % 8, state % STATES);
		assert_contains(allowed, row);
		obeyed++;
	}
	ck_assert_uint_eq(obeyed, sizeof(allowed) / 5);
}
