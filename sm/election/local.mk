libweft_a_SOURCES += util/pack.c util/pack.h

libsm_a_SOURCES += \
	sm/election/copy/section.h \
	sm/election/election.c sm/election/election.h \
	sm/election/peers.c sm/election/peers.h \
	sm/election/role.c
