libweft_a_SOURCES += \
	mad/congestion.c mad/congestion.h \
	mad/discovery.h \
	mad/discovery/discovery.c \
	mad/discovery/poll.c \
	mad/discovery/paths.c \
	mad/discovery/private.h \
	mad/discovery/probe.c \
	mad/endpoint.c mad/endpoint.h \
	mad/fec.c mad/fec.h \
	mad/field.h \
	mad/gmp.c mad/gmp.h \
	mad/keyring.c mad/keyring.h \
	mad/keyring_cables.c \
	mad/local_port.c mad/local_port.h \
	mad/mellanox.h \
	mad/pma.c mad/pma.h \
	mad/sa_records.c mad/sa_records.h \
	mad/session.c mad/session.h \
	mad/session_private.h \
	mad/session_services.c \
	mad/smp.c mad/smp.h \
	mad/tid.h \
	mad/transport.h \
	mad/transport_umad.c mad/transport_umad.h \
	mad/umad_address.h \
	mad/virtualization.c mad/virtualization.h \
	mad/wire.c mad/wire.h
