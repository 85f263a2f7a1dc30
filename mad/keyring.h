/*
 * The keys of a subnet, as weftd keeps them in its state folder for itself and for commands that
 * may read them. Functions that take a const ring also take NULL, for one without keys.
 */
#ifndef MAD_KEYRING_H
#define MAD_KEYRING_H

#include "fabric/node_set.h"
#include "mad/smp.h"
#include "util/state_dir.h"

/* The SM_Key and SA_Key of a manager that was given none. It is OpenSM's too, and no secret. */
#define KEYRING_DEFAULT_KEY 1

/* A port that was away while M_Keys changed may hold any of this many. */
#define KEYRING_GENERATIONS 8

struct packer;
struct unpacker;

struct m_key_generation {
	uint64_t secret, seed;
	bool per_port; /* each key is derived from these and the port's GUID */
};

struct key_set {
	uint64_t sm_key, sa_key;
	uint64_t protection, lease;
	struct m_key_generation generations[KEYRING_GENERATIONS]; /* the present one first */
	size_t num_generations;					  /* at least 1 */
};

struct keyring {
	struct key_set set;
	/* A protected port reveals its GUID only for its key, which is derived from that GUID. */
	struct guid_map cables;
	uint64_t cable_changes;
	uint64_t tries;
};

struct keyring *keyring_create(void);
void keyring_free(struct keyring *ring);

/* Returns 0, also if the folder has no keys; or -1, leaving the set as it was. */
int keyring_read(struct keyring *ring, const char *state_dir, struct error *err);

/* NULL if the folder has no keys, or the caller may not read them. */
struct keyring *keyring_find(const char *state_dir);

/* Each returns 0 once it is on the disk, or -1. */
int keyring_store_set(const struct key_set *set, const char *state_dir, struct error *err);
int keyring_store_cables(const struct keyring *ring, const char *state_dir, struct error *err);

/* Makes @generation the present one. */
void key_set_rotate(struct key_set *set, const struct m_key_generation *generation);
bool key_set_equal(const struct key_set *a, const struct key_set *b);
bool key_set_needs_cables(const struct key_set *set);

/* The present M_Key of an end port. */
uint64_t keyring_m_key(const struct keyring *ring, uint64_t port_guid);

/* The key to try for the attempt that @route describes. */
struct key_search {
	uint64_t port_guid; /* 0 if it is not known */
	uint64_t likely;    /* tried first, if it is one of the ring's or is_sure */
	uint64_t foreign;   /* one more to try, or 0 */
	bool is_sure;
	unsigned attempts; /* that a transaction has */
};

uint64_t keyring_try(struct keyring *ring, const struct key_search *search,
		     const struct smp_route *route);

/* For discovery_hooks.choose_key, whose arguments these are. */
struct key_search keyring_search_for(const struct keyring *ring, const struct port *port,
				     bool beyond, uint64_t local_guid);

/* The port GUID at the end of @route, as far as the stored cables tell; else 0. */
uint64_t keyring_guid_at(const struct keyring *ring, uint64_t local_guid,
			 const struct smp_route *route);

/* Takes in the cables and LIDs of @nodes, and counts what is new in cable_changes. */
void keyring_note_cables(struct keyring *ring, const struct node_set *nodes);

/* The same for replication. It holds no secret. Unpacking returns 0, or -1 and adds nothing. */
void keyring_pack_cables(const struct keyring *ring, struct packer *out);
int keyring_unpack_cables(struct keyring *ring, struct unpacker *in);

/* For keyring.c. */
void keyring_read_cables(struct keyring *ring, const char *state_dir);

#endif
