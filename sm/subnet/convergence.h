/*
 * The convergence check. After the fabric or the manager has done anything, it finds what is still
 * wrong, says so once, and hands the state to the store. It waits until the manager is at rest, or
 * a few seconds at most.
 */
#ifndef SM_SUBNET_CONVERGENCE_H
#define SM_SUBNET_CONVERGENCE_H

#include "sm/subnet/census.h"
#include "sm/subnet/problem_list.h"
#include "sm/subnet/subnet.h"

/* The status lists this many problems at most, and counts the rest. */
#define PROBLEMS_LISTED 100

struct convergence;

/* Its pointers last until the loop runs again. */
struct convergence_status {
	bool settled;	/* nothing is under way, though something may be wrong */
	bool converged; /* master, settled, and every cabled port as intended */
	struct fabric_census census;
	size_t num_problems;
	const struct listed_problem *problems; /* at least the first PROBLEMS_LISTED */
};

/* Create it after the subsystems that can be busy, so that it hears of a change after them. */
struct convergence *convergence_create(struct subnet *subnet);
void convergence_destroy(struct convergence *check);

/* Puts the present state into the store at once, if it has changed. */
void convergence_flush(struct convergence *check);

struct convergence_status convergence_status(struct convergence *check);

/* All problems as they are now, to be cleared. */
struct problem_list convergence_problems(struct convergence *check);

/* Calls @settled each time the manager has nothing left to do. */
void convergence_on_settled(struct convergence *check, void (*settled)(void *arg), void *arg);

#endif
