libweft_a_SOURCES += \
	util/alloc.c util/alloc.h \
	util/digest.c util/digest.h \
	util/error.h \
	util/guid_map.c util/guid_map.h \
	util/hash.h \
	util/json.c util/json.h \
	util/line_reader.c util/line_reader.h \
	util/log.c util/log.h \
	util/log_writer.c util/log_writer.h \
	util/loop.c util/loop.h \
	util/when.c util/when.h \
	util/loop_event.c util/loop_event.h \
	util/loop_private.h \
	util/loop_virtual.c util/loop_virtual.h \
	util/macros.h \
	util/mark_file.c util/mark_file.h \
	util/pack.c util/pack.h \
	util/progress.c util/progress.h \
	util/replace_file.c util/replace_file.h \
	util/report.c util/report.h \
	util/rng.h \
	util/sets.h \
	util/state_dir.c util/state_dir.h \
	util/text.c util/text.h \
	util/touch_log.c util/touch_log.h \
	util/work.h
