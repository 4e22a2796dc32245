/* The functions of one ELF file, or of the running kernel, by address. */
#pragma once

#include "analysis/symbols.h"
#include "kernel/elf_files.h"

#define MAX_SEGMENTS 16

struct symbol {
	uint64_t address;
	uint32_t size; /* 0 reaches to the next */
	uint32_t name; /* in `names` */
};

struct segment {
	uint64_t offset, address, size;
};

/* It starts zeroed. */
struct symbol_table {
	struct symbol *symbols;
	size_t count;
	char *names;
	size_t names_size;
	/* Those with code. A separate debug file has their addresses, but not their offsets. */
	struct segment segments[MAX_SEGMENTS];
	uint32_t segment_count;
	bool has_offsets;
	uint64_t first_address; /* of any segment */
};

/*
 * Reads the debug file of that build id, in hexadecimal, or else `path` if it has that id. With an
 * empty id it reads `path`, unless that has changed since `traced_ns`. `budget` is in bytes.
 */
enum object_state symbol_table_read(struct symbol_table *table, const char *path,
				    const char *build_id, int64_t traced_ns, size_t *budget);

enum object_state symbol_table_read_kernel(struct symbol_table *table, size_t *budget);
bool is_running_kernel(const char *build_id);

void symbol_table_deinit(struct symbol_table *table);

/* These return NULL if there is none. */
const struct symbol *symbol_at(const struct symbol_table *table, uint64_t address);
const struct symbol *symbol_named(const struct symbol_table *table, const char *name);
