libsm_a_SOURCES += \
	sm/election/election.c sm/election/election.h \
	sm/election/peers.c sm/election/peers.h \
	sm/election/role.c
