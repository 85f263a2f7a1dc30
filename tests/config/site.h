/* A site's files, in one folder to be edited and reloaded, and daemons that use them. */
#ifndef TESTS_CONFIG_SITE_H
#define TESTS_CONFIG_SITE_H

#include "tests/sa/fixture.h"
#include "tests/scenario/failover_rig.h"

#define LIMITED_DEFAULT "Default=0x7fff, ipoib: ALL=limited, SELF=full;\n"

/* Writes the file, with each @node replaced by that node's port GUID. Returns its path. */
const char *site_write(const char *name, const char *text);
const char *site_path(const char *name);

/* Writes weft.conf and, unless it is NULL, partitions.conf. Returns the flags that name them. */
const char *site_flags(const char *settings, const char *partitions);

/* Makes the rig, and brings it up from h0. */
void site_begin(const char *fabric, const char *settings, const char *partitions);

/* Sends "reload". Returns its reply as text, which lasts until the next call. */
const char *ask_reload(struct daemon *daemon, bool dry_run);

/* The same with --force. */
const char *force_reload(struct daemon *daemon);

/* The reply to any request, in the same way. */
const char *ask_json(struct daemon *daemon, const char *request);

/* The reply to a command without arguments, in the same way. */
const char *ask_text(struct daemon *daemon, const char *command);

/* Writes the file, reloads the master, and runs until that says "applied". */
void site_change(const char *name, const char *text);
void site_force(const char *name, const char *text);

/* A table such as "7fff 0 8001", without the zeros at its end. It lasts until the next call. */
const char *keys_on(const struct port *port);

#define assert_keys(name, keys) ck_assert_str_eq(keys_on(port_of(name)), keys)

/* Whether data gets from one to the other with any key that the first holds. */
bool ports_talk(const struct port *from, const struct port *to);

static inline bool talk(const char *from, const char *to)
{
	return ports_talk(port_of(from), port_of(to));
}

#endif
