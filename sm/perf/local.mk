libsm_a_SOURCES +=
