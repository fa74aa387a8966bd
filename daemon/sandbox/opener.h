/* The opener's handlers. Each finds files, checks them and sends them on; none reads one. */
#pragma once

#include "sandbox/inspector.h"
#include "sandbox/serve.h"

/* open_binary.c */
request_fn open_mapped, open_by_path, open_vdso;
struct file_sighting take_sighting(struct cursor *body);

/* open_debug_file.c */
request_fn open_debug_files;

/* list_code.c */
request_fn list_code;

/* open_perf_map.c */
request_fn open_perf_map;

/* open_container_state.c */
request_fn open_container_state, find_pod;
