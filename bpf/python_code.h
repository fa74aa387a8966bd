/*
 * Identifies code objects, and sends those that the daemon lacks.
 *
 * The id is a hash of the name, the file and the lines, because an address tells nothing: a freed
 * code object and all its strings may be replaced by others at the very same addresses. It also
 * lets forked workers and repeated runs of a script share what was sent.
 */
#pragma once

#include "python_state.h"

/* Of a longer line table, the rest is represented by where the code object is. */
#define PYTHON_LINES_HASHED 1024
#define PYTHON_HASH_STRIDE 16
/* Code without a serial number whose lines have stayed the same has them read only now and then. */
#define PYTHON_SETTLED_MS 2000
#define PYTHON_RECHECK_MS 2000

/* Where in code_data a string is put that is only to be hashed, and how much of it. */
#define PYTHON_PEEK_PLACE (2 * PYTHON_TEXT_BYTES)
#define PYTHON_PEEK_BYTES 256
#define PYTHON_USUAL_NAME 48
#define PYTHON_USUAL_PATH 112
/* Of a str's state: one byte a character, compact, ASCII. */
#define PYTHON_PLAIN_TEXT (1 | 8 | 16)

_Static_assert(PYTHON_LINES_HASHED <= PYTHON_TEXT_BYTES, "python_hash() takes at most a text");

static __always_inline __u64 python_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* Hashes `size` bytes of code_data, and may clear those after them. */
__noinline __u64 python_hash(__u64 hash, __u64 offset, __u64 size)
{
	struct python_scratch *py = python_state();
	if (!py)
		return 0;

	__u8 *data = py->code_data + python_at_most(offset, PYTHON_PEEK_PLACE + PYTHON_PEEK_BYTES);
	size = python_at_most(size, PYTHON_TEXT_BYTES);
	((__u64 *)(data + size))[0] = 0;
	((__u64 *)(data + size))[1] = 0;

	/* Two chains of multiplications run side by side. */
	__u64 other = ~hash;
	for (__u64 at = 0; at < PYTHON_TEXT_BYTES; at += PYTHON_HASH_STRIDE) {
		OPAQUE(size);
		if (at >= size)
			break;
		hash = python_mix(hash, ((__u64 *)(data + at))[0]);
		other = python_mix(other, ((__u64 *)(data + at))[1]);
	}
	return python_mix(python_mix(hash, size), other);
}

/* Copies a str's characters into code_data. Gives a width of 0 if it cannot be read. */
static __always_inline struct python_text python_copy_text(struct python_scratch *py, __u64 string,
							   __u64 offset)
{
	const struct python_layout *layout = &py->layout;
	if (python_read(py->object_copy, layout->string_ascii_data, string))
		return (struct python_text){};

	__u32 state = python_u32(py->object_copy, layout->string_state) >> layout->string_kind_bit;
	__u32 width = state & 7, compact = state & 8, ascii = state & 16;
	__u64 size = python_u64(py->object_copy, layout->string_length) * width;
	__u64 data =
		string + (compact && ascii ? layout->string_ascii_data : layout->string_wide_data);
	if (!compact)
		data = python_read_word(data);

	__u64 kept = python_at_most(size, PYTHON_TEXT_BYTES);
	if (python_read(py->code_data + python_at_most(offset, PYTHON_TEXT_BYTES), kept, data))
		return (struct python_text){};
	return (struct python_text){ .size = kept, .width = width, .cut = kept < size };
}

/* These two fill the record from code_copy, and return a hash of what they read, or 0. */
__noinline __u64 python_copy_file(void)
{
	struct python_scratch *py = python_state();
	if (!py)
		return 0;

	/* Neighbouring frames are often from one file. */
	__u64 file = python_u64(py->code_copy, py->layout.code_file);
	if (file == py->file_object)
		return py->file_hash;

	py->file_object = file;
	py->file_hash = 0;
	py->code.file = python_copy_text(py, file, 0);
	if (py->code.file.width)
		py->file_hash =
			python_hash(py->settings.seed + py->code.file.width, 0, py->code.file.size);
	return py->file_hash;
}

__noinline __u64 python_copy_name(__u64 hash)
{
	struct python_scratch *py = python_state();
	if (!py)
		return 0;

	__u64 offset = PYTHON_PADDED(py->code.file.size);
	py->code.name =
		python_copy_text(py, python_u64(py->code_copy, py->layout.code_name), offset);
	return py->code.name.width
		       ? python_hash(hash + py->code.name.width, offset, py->code.name.size)
		       : 0;
}

/* The same hash with one read, if the str is ASCII and at most that long. Otherwise 0. */
__noinline __u64 python_peek_text(__u64 hash, __u64 string, __u64 longest)
{
	struct python_scratch *py = python_state();
	if (!py)
		return 0;

	const struct python_layout *layout = &py->layout;
	__u8 *copy = py->code_data + PYTHON_PEEK_PLACE;
	__u64 head = layout->string_ascii_data;
	__u64 size = python_at_most(head + longest, STACK_PAGE_SIZE - string % STACK_PAGE_SIZE);
	if (size < head || python_read(copy, python_at_most(size, PYTHON_PEEK_BYTES), string))
		return 0;
	__u32 state = python_u32(copy, layout->string_state) >> layout->string_kind_bit;
	__u64 length = python_u64(copy, layout->string_length);
	if (state % 32 != PYTHON_PLAIN_TEXT || length > size - head)
		return 0;
	return python_hash(hash + 1, PYTHON_PEEK_PLACE + head, length);
}

static __always_inline __u64 python_peek_names(struct python_scratch *py)
{
	__u64 file = python_u64(py->code_copy, py->layout.code_file);
	if (file != py->peeked_file)
		py->peeked_hash = python_peek_text(py->settings.seed, file, PYTHON_USUAL_PATH);
	py->peeked_file = file;
	__u64 name = python_u64(py->code_copy, py->layout.code_name);
	return py->peeked_hash ? python_peek_text(py->peeked_hash, name, PYTHON_USUAL_NAME) : 0;
}

static __always_inline __u64 python_lines_place(const struct python_scratch *py)
{
	return python_at_most(PYTHON_PADDED(py->code.file.size) + PYTHON_PADDED(py->code.name.size),
			      2 * PYTHON_TEXT_BYTES);
}

/* Copies up to `limit` bytes of the line table, from lines_offset on. None if it is unreadable. */
static __always_inline __u64 python_copy_lines(struct python_scratch *py, __u64 limit)
{
	__u64 table = python_u64(py->code_copy, py->layout.code_lines) + py->layout.bytes_data;
	__u64 size = python_at_most(py->code.lines_total - py->code.lines_offset, limit);
	if (python_read(py->code_data + python_lines_place(py), size,
			table + py->code.lines_offset))
		return 0;
	return size;
}

__noinline __u64 python_hash_lines(__u64 hash, __u64 address)
{
	struct python_scratch *py = python_state();
	if (!py)
		return 0;

	const struct python_layout *layout = &py->layout;
	__u64 table = python_u64(py->code_copy, layout->code_lines), total;
	if (python_read(&total, sizeof(total), table + layout->object_size))
		total = ~0u;
	py->code.first_line = python_u32(py->code_copy, layout->code_first_line);
	py->code.line_format = layout->line_format;
	py->code.lines_total = total;
	py->code.lines_offset = 0;

	hash = python_mix(hash, total << 32 | py->code.first_line);
	hash = python_mix(hash, layout->line_format);
	if (total > PYTHON_LINES_HASHED) {
		hash = python_mix(python_mix(python_mix(hash, py->program_key), address), table);
		if (layout->code_version)
			hash = python_mix(hash, python_u32(py->code_copy, layout->code_version));
	}
	return python_hash(hash, python_lines_place(py),
			   python_copy_lines(py, PYTHON_LINES_HASHED));
}

static long python_send_piece(__u32 index, void *unused)
{
	struct python_scratch *py = python_state();
	if (!py)
		return 1;

	__u64 size = python_copy_lines(py, PYTHON_LINES_PIECE);
	py->code.lines_size = size;
	if (send_record(&py->code, sizeof(py->code) + python_lines_place(py) + size)) {
		py->ring_full = 1;
		return 1;
	}
	py->code.lines_offset += size;
	return !size || py->code.lines_offset >= py->code.lines_total;
}

__noinline int python_send_once(__u64 id)
{
	struct python_scratch *py = python_state();
	__u32 key = (id >> 32) % PYTHON_SENT_SETS;
	struct python_sent_set *set = bpf_map_lookup_elem(&python_sent, &key);
	if (!py || !set)
		return 0;

	__u64 mark = id + py->settings.epoch;
	for (int way = 0; way < PYTHON_SENT_WAYS; way++)
		if (set->marks[way] == mark)
			return 0;

	py->code.id = id;
	bpf_loop(PYTHON_LINES_PIECES, python_send_piece, NULL, 0);
	/* Marked only now, so that no CPU's stack can come before the records. */
	if (!py->ring_full)
		set->marks[bpf_get_prandom_u32() % PYTHON_SENT_WAYS] = mark;
	return 0;
}

/* By its name, since an embedding program may have moved PyCode_Type by a copy relocation. */
static __always_inline int python_is_code_type(struct python_scratch *py, __u64 type)
{
	if (type && type == py->code_type)
		return 1;

	struct {
		__u32 letters;
		char end;
	} __attribute__((packed)) name = {};
	__u64 text = python_read_word(type + py->layout.type_name);
	if (!text)
		return 0;
	/* Nothing may have touched the page that holds the name, and BPF cannot fault it in. */
	if (!python_read(&name, sizeof(name), text) &&
	    (name.letters != *(__u32 *)"code" || name.end))
		return 0;
	py->code_type = type;
	return 1;
}

static __always_inline struct python_code *python_recent_code(struct python_scratch *py,
							      __u64 address)
{
	return &py->recent[(address * 0x9e3779b97f4a7c15 >> 32) % PYTHON_RECENT_CODES];
}

/*
 * Tells this code object from all others in its place, and is far cheaper to come by than its
 * contents. 0 unless the interpreter has given it one: to all code from 3.12 on, to hot functions
 * in 3.11.
 */
static __always_inline __u32 python_serial_number(const struct python_scratch *py, __u64 function)
{
	const struct python_layout *layout = &py->layout;
	__u32 version = 0;
	/* Each interpreter counts for itself. */
	if (py->stack.flags & PYTHON_STACK_SUBINTERPRETERS)
		return 0;
	if (layout->code_version)
		return python_u32(py->code_copy, layout->code_version);
	if (layout->function_version)
		python_read(&version, sizeof(version), function + layout->function_version);
	return version;
}

/* In units of about a millisecond. It wraps. */
static __always_inline __u32 python_time(const struct python_scratch *py)
{
	return py->stack.header.time_ns >> 20;
}

static __always_inline struct python_known_code *python_known_at(__u32 place)
{
	return bpf_map_lookup_elem(&python_known, &place);
}

__noinline int python_touch_likely_codes(void)
{
	struct python_scratch *py = python_state();
	const struct recent_process *process = py ? recent_process(py->program_key) : NULL;
#pragma clang loop unroll(disable)
	for (int i = 0; process && i < RECENT_CODES; i++) {
		const struct python_known_code *known = python_known_at(process->code_places[i]);
		if (known)
			TOUCH(known->id);
	}
	return 0;
}

/* Copies what is known under a likeness, or zeros. Returns where it is kept. */
static __always_inline struct python_known_code *
python_recall(const struct python_scratch *py, __u64 likeness, struct python_known_code *copy)
{
	__u32 place = (likeness >> 32) % PYTHON_KNOWN_CODES;
	struct python_known_code *known = python_known_at(place);
	struct recent_process *process = recent_process(py->program_key);
	if (!known || !process)
		return NULL;
	process->code_places[process->codes_met++ % RECENT_CODES] = place;
	copy->id = SHARED_READ(known->id);
	copy->times = SHARED_READ(known->times);
	copy->proofs = SHARED_READ(known->proofs);
	if ((copy->id ^ copy->times ^ copy->proofs ^ known->check) != likeness)
		copy->id = copy->times = copy->proofs = 0;
	return known;
}

/* Stands for code of this size, with itself and its parts in these places. */
static __always_inline __u64 python_code_likeness(const struct python_scratch *py, __u64 address)
{
	const struct python_layout *layout = &py->layout;
	__u64 hash = python_mix(py->program_key + py->settings.epoch, address);
	hash = python_mix(hash, python_u64(py->code_copy, layout->code_name));
	hash = python_mix(hash, python_u64(py->code_copy, layout->code_lines));
	hash = python_mix(hash, python_u32(py->code_copy, layout->code_first_line));
	if (layout->code_version)
		hash = python_mix(hash, python_u32(py->code_copy, layout->code_version));
	return python_mix(hash, python_u32(py->code_copy, layout->object_size)) | 1;
}

/* The id of the code object in code_copy, which the daemon has then been sent. 0 if unreadable. */
static __always_inline __u64 python_code_id(struct python_scratch *py, __u64 address,
					    __u64 function)
{
	struct python_known_code was = {};
	__u64 likeness = python_code_likeness(py, address);
	struct python_known_code *known = python_recall(py, likeness, &was);
	__u32 old_names = was.proofs >> 32, old_serial = was.proofs;
	if (old_serial && python_serial_number(py, function) == old_serial)
		return was.id;

	__u32 now = python_time(py), first = was.times >> 32, last = was.times;
	bool is_settled = last - first >= PYTHON_SETTLED_MS && now - last < PYTHON_RECHECK_MS;
	__u64 names = is_settled ? python_peek_names(py) : 0;
	if (names && names >> 32 == old_names)
		return was.id;

	names = python_copy_file();
	if (names)
		names = python_copy_name(names);
	if (!names)
		return 0;
	if (is_settled && names >> 32 == old_names)
		return was.id;

	__u64 id = python_hash_lines(names, address) | 1;
	python_send_once(id);
	__u64 times = (__u64)(id == was.id ? first : now) << 32 | now;
	__u64 proofs = names >> 32 << 32 | python_serial_number(py, function);
	if (known && !py->ring_full)
		*known = (struct python_known_code){ id, times, proofs,
						     id ^ times ^ proofs ^ likeness };
	return id;
}

/* Makes python_recent_code() describe the code object. Returns 0, or -1 if it is none. */
__noinline int python_load_code(__u64 address, __u64 function)
{
	struct python_scratch *py = python_state();
	if (!py || !address)
		return -1;

	const struct python_layout *layout = &py->layout;
	struct python_code *code = python_recent_code(py, address);
	if (code->address == address)
		return 0;
	if (python_read(py->code_copy, layout->code_size, address) ||
	    !python_is_code_type(py, python_u64(py->code_copy, layout->object_type)))
		return -1;

	code->address = address;
	code->instructions = python_u32(py->code_copy, layout->object_size);
	code->first_traceable = python_u32(py->code_copy, layout->code_first_traceable);
	code->bytecode_copies = python_u64(py->code_copy, layout->code_bytecode_copies);
	code->id = python_code_id(py, address, function);
	return 0;
}
