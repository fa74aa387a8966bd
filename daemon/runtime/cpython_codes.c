#include "runtime/cpython_codes.h"

#include "base/cleanup.h"
#include "python_records.h"

/* Of malloc, for three blocks, and of the vector and the table that hold an entry. */
#define ENTRY_OVERHEAD 128

static void add_character(struct buffer *text, uint32_t character)
{
	/* A byte of a path that the interpreter could not decode goes back to being that byte. */
	if (character >= 0xdc80 && character <= 0xdcff) {
		vector_push(text, (char)character);
		return;
	}
	if (character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		character = '?';

	static const uint8_t first_bits[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	vector_push(text, (char)(first_bits[more] | character >> 6 * more));
	while (more--)
		vector_push(text, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

/* A NUL within the text means that its length is wrong, and the rest is any part of the heap. */
static char *decode_text(struct cursor characters, const struct python_text *form,
			 const char *stand_in)
{
	AUTO(buffer) text = {};
	while (characters.left) {
		if (form->width == 4)
			add_character(&text, cursor_u32(&characters));
		else if (form->width == 2)
			add_character(&text, cursor_u16(&characters));
		else
			add_character(&text, cursor_u8(&characters));
	}
	if (strlen(buffer_text(&text)) < text.count)
		return xstrdup(stand_in);
	if (form->cut)
		buffer_add_text(&text, "...");
	return xstrdup(buffer_text(&text));
}

static struct cursor take_text(struct cursor *data, const struct python_text *form)
{
	struct cursor padded = cursor_split(data, PYTHON_PADDED(form->size));
	return cursor_split(&padded, form->size);
}

static size_t code_bytes(const struct cpython_code *code)
{
	return sizeof(*code) + ENTRY_OVERHEAD + strlen(code->name) + strlen(code->file) +
	       code->lines.capacity * sizeof(*code->lines.items) + code->table.capacity;
}

static void release_generation(struct cpython_generation *generation)
{
	vector_for_each (code, &generation->codes) {
		free(code->name);
		free(code->file);
		line_runs_release(&code->lines);
		buffer_release(&code->table);
	}
	free(generation->codes.items);
	hash_table_release(&generation->by_id);
	*generation = (struct cpython_generation){};
}

void cpython_codes_release(struct cpython_codes *codes)
{
	release_generation(&codes->newer);
	release_generation(&codes->older);
}

static struct cpython_code *find_in(const struct cpython_generation *generation, uint64_t id)
{
	hash_for_each_match (place, &generation->by_id, id)
		if (generation->codes.items[place].id == id)
			return &generation->codes.items[place];
	return NULL;
}

void cpython_codes_age(struct cpython_codes *codes)
{
	vector_for_each (code, &codes->older.codes)
		codes->evicted += !find_in(&codes->newer, code->id);
	release_generation(&codes->older);
	codes->older = codes->newer;
	codes->newer = (struct cpython_generation){};
	codes->epoch++;
}

static struct cpython_code *insert(struct cpython_generation *generation, struct cpython_code code)
{
	hash_insert(&generation->by_id, code.id, generation->codes.count);
	vector_push(&generation->codes, code);
	generation->bytes += code_bytes(&code);
	return &generation->codes.items[generation->codes.count - 1];
}

/* Two CPUs may send the same table at once, so only the piece that comes next counts. */
static void add_piece(struct cpython_code *code, const struct python_code_record *head,
		      struct cursor piece)
{
	if (code->lines.count || head->lines_offset != code->table.count)
		return;

	buffer_add(&code->table, piece.next, piece.left);
	bool cut = code->table.count < head->lines_total;
	if (cut && piece.left && code->table.count < PYTHON_LINES_PIECES * PYTHON_LINES_PIECE)
		return;

	cpython_lines_decode(head->line_format, cursor_over(code->table.items, code->table.count),
			     cut, code->first_line, &code->lines);
	buffer_release(&code->table);
}

void cpython_codes_add(struct cpython_codes *codes, const void *record, size_t size)
{
	struct cursor data = cursor_over(record, size);
	struct python_code_record head = {};
	cursor_copy(&data, &head, sizeof(head));
	struct cursor file = take_text(&data, &head.file);
	struct cursor name = take_text(&data, &head.name);
	struct cursor piece = cursor_split(&data, head.lines_size);
	if (data.failed)
		return;

	struct cpython_code *code = find_in(&codes->newer, head.id);
	if (!code && head.lines_offset)
		return;
	if (!code) {
		if (codes->newer.bytes >= codes->generation_cap)
			cpython_codes_age(codes);
		code = insert(&codes->newer,
			      (struct cpython_code){
				      .id = head.id,
				      .name = decode_text(name, &head.name, CPYTHON_UNKNOWN_NAME),
				      .file = decode_text(file, &head.file, ""),
				      .first_line = head.first_line,
			      });
	}
	codes->newer.bytes -= code_bytes(code);
	add_piece(code, &head, piece);
	codes->newer.bytes += code_bytes(code);
}

const struct cpython_code *cpython_codes_find(const struct cpython_codes *codes, uint64_t id)
{
	const struct cpython_code *newer = find_in(&codes->newer, id);
	if (newer && newer->lines.count)
		return newer;
	const struct cpython_code *older = find_in(&codes->older, id);
	return older ? older : newer;
}

uint32_t cpython_code_line(const struct cpython_code *code, uint32_t instruction)
{
	if (instruction == PYTHON_NOT_STARTED)
		return code->first_line;
	if (instruction == PYTHON_NO_INSTRUCTION)
		return 0;
	return cpython_lines_find(&code->lines, instruction);
}
