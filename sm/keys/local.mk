libsm_a_SOURCES += sm/keys/keys.c sm/keys/keys.h
