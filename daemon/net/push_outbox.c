#include "net/push_outbox.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "net/push_state.h"

#define MAGIC "FLAMEDO1"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define STAGES_OFFSET (MAGIC_SIZE + 2 * sizeof(uint32_t))
#define FILE_MAX_BYTES ((size_t)512 << 20)

void outbox_drop_requests(struct outbox *outbox)
{
	vector_for_each (request, &outbox->requests)
		buffer_release(&request->body);
	outbox->requests.count = 0;
}

void outbox_release(struct outbox *outbox)
{
	outbox_drop_requests(outbox);
	free(outbox->requests.items);
	cleanup_file(&outbox->file);
	*outbox = (struct outbox){};
}

static void encode_body(const struct outbox *outbox, struct buffer *body)
{
	const uint64_t facts[] = { outbox->after_slot, outbox->through.slot, outbox->through.end_ns,
				   outbox->start_ns,   outbox->missing_ns,   outbox->other_samples,
				   outbox->thinned,    outbox->over_budget };
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		buffer_add_varint(body, facts[i]);
	vector_for_each (request, &outbox->requests) {
		buffer_add_varint(body, request->samples);
		buffer_add_varint(body, request->raw_bytes);
		buffer_add_varint(body, request->body.count);
		buffer_add(body, request->body.items, request->body.count);
	}
	buffer_add_varint(body, outbox->first_slot);
}

static int open_file(struct outbox *outbox, int dir_fd, const char *name)
{
	cleanup_file(&outbox->file);
	AUTO_FD fd = openat(dir_fd, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || !(outbox->file = fdopen(fd, "r+")))
		return -errno;
	TAKE_FD(fd);
	return 0;
}

int outbox_save(struct outbox *outbox, int dir_fd, const char *name)
{
	AUTO(buffer) body = {};
	encode_body(outbox, &body);
	const uint32_t head[] = { outbox->requests.count,
				  crc32_z(0, (const Bytef *)body.items, body.count) };
	AUTO(buffer) bytes = {};
	buffer_add_text(&bytes, MAGIC);
	buffer_add(&bytes, head, sizeof(head));
	vector_for_each (request, &outbox->requests)
		vector_push(&bytes, (char)request->stage);
	buffer_add(&bytes, body.items, body.count);

	int r = push_file_put(dir_fd, name, &bytes);
	return r < 0 ? r : open_file(outbox, dir_fd, name);
}

static bool decode(struct outbox *outbox, struct cursor file)
{
	const char *magic = cursor_take(&file, MAGIC_SIZE);
	uint32_t count = cursor_u32(&file);
	uint32_t crc = cursor_u32(&file);
	const char *stages = cursor_take(&file, count);
	if (file.failed || memcmp(magic, MAGIC, MAGIC_SIZE) != 0 ||
	    crc != crc32_z(0, file.next, file.left))
		return false;

	outbox->after_slot = cursor_varint(&file);
	outbox->through.slot = cursor_varint(&file);
	outbox->through.end_ns = (int64_t)cursor_varint(&file);
	outbox->start_ns = (int64_t)cursor_varint(&file);
	outbox->missing_ns = cursor_varint(&file);
	outbox->other_samples = cursor_varint(&file);
	outbox->thinned = cursor_varint(&file);
	outbox->over_budget = cursor_varint(&file);
	for (uint32_t i = 0; i < count && !file.failed; i++) {
		if (!stages[i] || !strchr("wfsro", stages[i]))
			return false;
		struct outgoing request = { .stage = stages[i] };
		request.samples = cursor_varint(&file);
		request.raw_bytes = cursor_varint(&file);
		struct cursor body = cursor_split(&file, cursor_varint(&file));
		buffer_add(&request.body, body.next, body.left);
		vector_push(&outbox->requests, request);
	}
	outbox->first_slot = file.left ? cursor_varint(&file) : outbox->after_slot + 1;
	return !file.failed && !file.left;
}

int outbox_load(struct outbox *outbox, int dir_fd, const char *name)
{
	AUTO(buffer) bytes = {};
	int r = open_file(outbox, dir_fd, name);
	if (r == 0)
		r = buffer_read_fd(&bytes, fileno(outbox->file), FILE_MAX_BYTES);
	if (r == 0 && !decode(outbox, cursor_over(bytes.items, bytes.count)))
		r = -EBADMSG;
	if (r < 0)
		outbox_release(outbox);
	return r;
}

void outbox_set_stage(struct outbox *outbox, struct outgoing *request, enum stage stage)
{
	request->stage = stage;
	char letter = (char)stage;
	off_t offset = (off_t)STAGES_OFFSET + (request - outbox->requests.items);
	if (outbox->file && pwrite(fileno(outbox->file), &letter, 1, offset) < 0)
		log_limited(LOG_LEVEL_WARNING,
			    "cannot note what has been sent: %m. A restart now would repeat it.");
}

bool outbox_has_waiting(const struct outbox *outbox)
{
	vector_for_each (request, &outbox->requests)
		if (request->stage == STAGE_WAITING)
			return true;
	return false;
}
