/*
 * The keys of a subnet, as weftd keeps them in its state folder for itself and for commands that
 * may read them. Every function that only reads takes a NULL ring, and then gives the defaults.
 */
#ifndef MAD_KEYRING_H
#define MAD_KEYRING_H

#include "mad/smp.h"

struct keyring;

/* NULL if the folder has no keys, or the caller may not read them. */
struct keyring *keyring_find(const char *state_dir);
void keyring_free(struct keyring *ring);

uint64_t keyring_sm_key(const struct keyring *ring);
uint64_t keyring_sa_key(const struct keyring *ring);

/* The M_Key of an end port. Its GUID matters only if each port has a key of its own. */
uint64_t keyring_m_key(const struct keyring *ring, uint64_t port_guid);
bool keyring_is_per_port(const struct keyring *ring);

/* The M_Key of whatever is at the end of @path from the local port. */
uint64_t keyring_m_key_at(const struct keyring *ring, uint64_t local_guid,
			  const struct dr_path *path);

#endif
