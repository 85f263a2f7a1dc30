libweft_a_SOURCES += util/pack.c util/pack.h

libsm_a_SOURCES += \
	sm/election/copy/fetch.c \
	sm/election/copy/private.h \
	sm/election/copy/protocol.h \
	sm/election/copy/query.c \
	sm/election/copy/replica.c sm/election/copy/replica.h \
	sm/election/copy/section.h \
	sm/election/copy/sections.c \
	sm/election/copy/serve.c \
	sm/election/copy/bundle.c sm/election/copy/bundle.h \
	sm/election/election.c sm/election/election.h \
	sm/election/handover.c \
	sm/election/peers.c sm/election/peers.h \
	sm/election/report.c \
	sm/election/role.c sm/election/role.h \
	sm/election/stall.c
