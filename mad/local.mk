libweft_a_SOURCES += \
	mad/field.c mad/field.h \
	mad/transport.h \
	mad/wire.c mad/wire.h
