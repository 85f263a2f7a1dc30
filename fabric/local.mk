libweft_a_SOURCES += \
	fabric/attributes.h \
	fabric/fabric.c fabric/fabric.h \
	fabric/names.c fabric/names.h \
	fabric/rate.c fabric/rate.h \
	fabric/topology_write.c fabric/topology_write.h
