/* The transport on libibumad. */
#ifndef MAD_TRANSPORT_UMAD_H
#define MAD_TRANSPORT_UMAD_H

#include "mad/local_port.h"
#include "mad/transport.h"
#include "util/loop.h"

/* @loop must come from loop_event_create(). */
struct transport *transport_umad_open(struct loop *loop, const struct port_choice *choice,
				      struct error *err);

#endif
