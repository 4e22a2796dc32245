/*
 * Declares channels and events in a trace's metadata. Each is declared when its first record is
 * met, so the declaration is on disk before the packet, and busy events get short ids.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <uuid/uuid.h>

#include "ctf/metadata_file.h"
#include "recorder/internal.h"
#include "shm/inject.h"
#include "shm/store.h"
#include "util/cleanup.h"
#include "util/shortage.h"

/* A kind of record. */
struct schema {
	struct context_list contexts;
	struct ichno_description description;
	uint8_t rest[MAX_DESCRIPTION_SIZE];
};

struct text {
	FILE *out;
	char *bytes;
	size_t size;
	bool is_whole;
	uint64_t shortages; /* at the start; json-c and stdio drop text silently */
};

typedef int write_metadata(struct ctf_writer *writer, const char *text, size_t size,
			   struct error *error);

static bool text_open(struct text *text)
{
	*text = (struct text){ .is_whole = true, .shortages = shortage_count() };
	text->out = open_memstream(&text->bytes, &text->size);
	return text->out;
}

/* Closes the text, and hands it to `write`. */
static int text_write(struct text *text, struct sink *sink, write_metadata *write,
		      struct error *error)
{
	bool failed = ferror(text->out) || !text->is_whole;
	int result = fclose(text->out) != 0 || failed || shortage_count() != text->shortages ?
			     fail_memory(error) :
			     write(&sink->writer, text->bytes, text->size, error);

	free(text->bytes);
	return result;
}

static int note_metadata(struct drain *drain, struct error *error)
{
	int result;

	INJECT("recorder.metadata_written");
	drain->note.metadata_size = drain->sink->writer.metadata_size;
	result = progress_save_channel(&drain->progress, &drain->note);
	drain->is_unnoted = result < 0;
	return result < 0 ? fail(error, -result, "cannot note the recorder's progress") : 0;
}

int classes_declare_trace(struct drain *drain, struct error *error)
{
	struct text text;

	if (!text_open(&text))
		return fail_memory(error);
	text.is_whole = declare_trace(text.out, &drain->sink->identity);
	return text_write(&text, drain->sink, ctf_replace_metadata, error) < 0 ?
		       -1 :
		       note_metadata(drain, error);
}

int classes_declare_channel(struct drain *drain, struct error *error)
{
	struct text text;

	/* A stream of a channel that is not noted would be taken for damage. */
	if (drain->note.declared)
		return drain->is_unnoted ? note_metadata(drain, error) : 0;
	if (!text_open(&text))
		return fail_memory(error);
	text.is_whole =
		declare_stream(text.out, &drain->sink->identity, drain->item, &drain->contexts);
	if (text_write(&text, drain->sink, ctf_append_metadata, error) < 0)
		return -1;
	drain->note.declared = true;
	return note_metadata(drain, error);
}

/* Not checksum(), whose collisions a guest could choose. */
static struct class_note note_for(const struct schema *schema, uint32_t place)
{
	uuid_t seed = { (uint8_t)schema->contexts.count }, digest;
	struct class_note note = { .place = place };

	uuid_generate_sha1(digest, seed, (const char *)&schema->description,
			   schema->description.size);
	memcpy(note.digest, digest, sizeof(note.digest));
	return note;
}

static int declare_event(struct drain *drain, const struct schema *schema, uint32_t place,
			 struct error *error)
{
	uint32_t id = (uint32_t)drain->note.class_count;
	const struct class_note note = note_for(schema, place);
	int result = progress_save_class(&drain->progress, id, &note);
	struct text text;

	if (result < 0)
		return fail(error, -result, "cannot note the recorder's progress");
	INJECT("recorder.class_noted");
	if (classes_declare_channel(drain, error) < 0)
		return -1;
	if (!text_open(&text))
		return fail_memory(error);
	text.is_whole = declare_class(text.out, &drain->sink->identity, &schema->description,
				      drain->item, &schema->contexts, id);
	if (text_write(&text, drain->sink, ctf_append_metadata, error) < 0)
		return -1;
	drain->note.class_count++;
	return note_metadata(drain, error);
}

/* Returns the schema at `place`, good until the next call, or NULL. */
static const struct schema *read_schema(const struct drain *drain, uint32_t place)
{
	static struct schema schema;

	schema.contexts = drain->contexts;
	if (place >= STORE_PLACES ||
	    !ich_store_read(drain->sink->site->store_fd, place, &schema.description,
			    &schema.contexts.count) ||
	    schema.contexts.count < drain->item->common_contexts ||
	    schema.contexts.count > drain->contexts.count)
		return NULL;
	return &schema;
}

static struct layout *add_layout(struct drain *drain, const struct schema *schema, uint32_t place,
				 uint32_t id)
{
	drain->layouts[place] = layout_create(&schema->description, &schema->contexts, id);
	if (drain->layouts[place])
		drain->places[drain->place_count++] = place;
	return drain->layouts[place];
}

const struct layout *classes_add(struct drain *drain, uint32_t place)
{
	const struct schema *schema = read_schema(drain, place);
	uint32_t id = (uint32_t)drain->note.class_count;
	const struct layout *layout;
	struct error error;

	if (!schema)
		return NULL;
	if (!drain->sink->failed && declare_event(drain, schema, place, &error) < 0)
		sink_fail(drain->sink, &error);
	/* After a failure nothing more is written, and the layout serves to count. */
	layout = add_layout(drain, schema, place, id);
	/* That serves this record alone, so the next of its kind gets another id. */
	return layout ? layout : layout_borrow(&schema->description, &schema->contexts, id);
}

/* Returns the schema that the trace's `id` stands for, or NULL if that is no longer there. */
static const struct schema *noted_schema(const struct drain *drain, uint32_t id, uint32_t *place)
{
	const struct schema *schema;
	struct class_note note;

	if (progress_load_class(&drain->progress, id, &note) < 0)
		return NULL;
	*place = note.place;
	schema = read_schema(drain, note.place);
	if (!schema ||
	    memcmp(note.digest, note_for(schema, *place).digest, sizeof(note.digest)) != 0)
		return NULL;
	return schema;
}

int classes_resume(struct drain *drain, struct error *error)
{
	for (uint32_t id = 0, place; id < min_u64(drain->note.class_count, STORE_PLACES); id++) {
		const struct schema *schema = noted_schema(drain, id, &place);

		if (schema && !drain->layouts[place] && !add_layout(drain, schema, place, id))
			return fail_memory(error);
	}
	return 0;
}

/* Whether the drain's next declaration is all that lies in the file after the noted metadata. */
static bool next_is_written(const struct drain *drain, int fd, size_t size)
{
	const struct sink *sink = drain->sink;
	uint32_t id = (uint32_t)drain->note.class_count, place;
	const struct schema *schema = drain->note.declared ? noted_schema(drain, id, &place) : NULL;
	AUTO_FREE char *found = NULL;
	struct text text;
	bool is_same;

	if ((drain->note.declared && !schema) || !text_open(&text))
		return false;
	if (schema)
		declare_class(text.out, &sink->identity, &schema->description, drain->item,
			      &schema->contexts, id);
	else
		declare_stream(text.out, &sink->identity, drain->item, &drain->contexts);
	is_same = fclose(text.out) == 0 && text.size == size && (found = malloc(size)) &&
		  pread(fd, found, size, (off_t)sink->writer.metadata_size) == (ssize_t)size &&
		  memcmp(found, text.bytes, size) == 0;
	free(text.bytes);
	return is_same;
}

/* A whole declaration stands, noted or not: a viewer may have it, and cannot take it back. */
int classes_rewind(struct sink *sink, uint64_t noted_size, struct error *error)
{
	AUTO_CLOSE int fd =
		openat(sink->writer.dir, CTF_METADATA_FILE, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	struct drain *drain;

	sink->writer.metadata_size = noted_size;
	for_each_drain (drain, sink) {
		if (size <= (off_t)noted_size ||
		    !next_is_written(drain, fd, (size_t)size - noted_size))
			continue;
		drain->note.class_count += drain->note.declared != 0;
		drain->note.declared = true;
		sink->writer.metadata_size = (uint64_t)size;
		return note_metadata(drain, error);
	}
	return ctf_rewind_metadata(&sink->writer, noted_size, error);
}

static bool redeclare(struct text *text, const struct drain *drain)
{
	if (drain->note.declared)
		text->is_whole &= declare_stream(text->out, &drain->sink->identity, drain->item,
						 &drain->contexts);
	for (uint32_t id = 0, place; id < drain->note.class_count; id++) {
		const struct schema *schema = noted_schema(drain, id, &place);

		if (!schema)
			return false;
		text->is_whole &=
			declare_class(text->out, &drain->sink->identity, &schema->description,
				      drain->item, &schema->contexts, id);
	}
	return true;
}

static int refuse_damaged(struct ctf_writer *writer, const char *text, size_t size,
			  struct error *error)
{
	return fail(
		error, 0,
		"cannot regenerate the metadata of %s: its schemas have been damaged or deleted",
		writer->path);
}

int classes_regenerate(struct sink *sink, struct error *error)
{
	struct drain *drain;
	struct text text;
	bool whole = true;

	if (!text_open(&text))
		return fail_memory(error);
	text.is_whole = declare_trace(text.out, &sink->identity);
	for_each_drain (drain, sink)
		whole = whole && redeclare(&text, drain);
	if (text_write(&text, sink, whole ? ctf_replace_metadata : refuse_damaged, error) < 0)
		return -1;
	for_each_drain (drain, sink) {
		if (note_metadata(drain, error) < 0)
			return -1;
	}
	return 0;
}
