libdiag_a_SOURCES += \
	diag/capture/anonymise.c \
	diag/capture/capture.c \
	diag/capture/counters.c \
	diag/capture/devices.c \
	diag/capture/sa.c \
	diag/capture/steps.h \
	diag/capture/vports.c
