/* What the program behind signposts and --span-of shares with the daemon. It has its own ring. */
#pragma once

#include "records.h"

/* What reaching a probed instruction means. One instruction may have several roles. */
enum probe_role {
	/* Signposts. */
	PROBE_BEGIN = 1 << 0,
	PROBE_END = 1 << 1,
	PROBE_EVENT = 1 << 2,
	PROBE_HAS_MESSAGE = 1 << 3,

	/* Functions, in the order in which they apply. */
	PROBE_ENTER = 1 << 4,
	PROBE_STAY = 1 << 5, /* the branch just before was not taken */
	PROBE_LOOP = 1 << 6, /* it may branch to the entry, which is then no new call */
	PROBE_RETURN = 1 << 7,
	PROBE_BORROWED = 1 << 8, /* in code that also runs when no such call is in progress */
	PROBE_IN_CALLER = 1 << 9, /* just after a call, which has returned to here */
	PROBE_GO = 1 << 10,
};
#define PROBE_OF_SIGNPOST (PROBE_BEGIN | PROBE_END | PROBE_EVENT)

#define PROBED_FILES 256

/* What the kernel hands the program with each probe. */
union probe_cookie {
	struct {
		__u16 roles;
		__u16 function; /* a place among those of --span-of */
		__u32 file; /* below PROBED_FILES */
	};
	__u64 bits;
};

#define SPAN_NAME_SIZE 128
#define SPAN_MESSAGE_SIZE 192

/* The ring holds these and process records. */
#define RECORD_PROBE 0x100

/* A signpost's is followed by its name and its message, each with its NUL. */
struct probe_record {
	struct record_header header;
	__u64 process_key;
	__u64 program; /* the same until the process ends or execs */
	__u64 id; /* the signpost's, or one that tells a call from all others in progress */
	__u32 pid, tid;
	__u32 losses; /* if two records of a name agree in it, none between them was lost */
	__u16 roles;
	__u8 function;
	__u8 bucket; /* of its name */
	char thread[COMM_SIZE];
};

/* Events in about a second. Past `all`, or with the ring half full, only rare names pass. */
struct span_limits {
	__u32 one_name, all;
};
#define RARE_NAME_EVENTS 100

struct span_rate {
	__u32 period, events;
};

#define NAME_BUCKETS 256

/* The counters only ever rise. */
struct span_shared {
	struct span_rate rate;
	struct name_bucket {
		struct span_rate rate;
		__u32 losses;
	} names[NAME_BUCKETS];
	__u32 pauses; /* raised by the daemon, and added to every name's losses */
	__u64 shed, ring_full;
	struct probe_hits {
		__u64 wanted, unwanted;
	} hits[PROBED_FILES];
};
