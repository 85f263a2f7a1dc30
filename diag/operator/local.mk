libdiag_a_SOURCES +=
